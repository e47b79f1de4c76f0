import { Grid, Skeleton } from "@mantine/core";
import { lazy, Suspense } from "react";

import { useFeatures } from "@/api/features";
import { Page } from "@/components/Page";
import { FairShares } from "@/features/fair-shares/FairShares";
import { RecentJobs } from "@/features/jobs/RecentJobs";
import { useCapacity } from "@/features/overview/api";
import { Backlog } from "@/features/overview/Backlog";
import { ClusterFigures } from "@/features/overview/ClusterFigures";
import { Guide } from "@/features/overview/Guide";
import { Notices } from "@/features/overview/Notices";
import { useQuotas } from "@/features/queues/api";
import { QueueTree } from "@/features/queues/QueueTree";
import { totals } from "@/features/queues/tree";

// The figures need not wait for the library that draws charts.
const LastDay = lazy(async () => ({ default: (await import("@/features/reports/LastDay")).LastDay }));

export function OverviewPage() {
  const fairShare = useFeatures().fairShare !== false;
  return (
    <Page title="Overview">
      <Notices />
      <Guide />
      <Figures />
      <Suspense fallback={<Skeleton height={272} radius="lg" />}>
        <LastDay />
      </Suspense>
      <QueueTree capacity={useCapacity()} maxHeight="560px" />
      <Grid>
        <Grid.Col span={{ base: 12, md: fairShare ? 6 : 12 }} display="grid">
          <Waiting />
        </Grid.Col>
        {fairShare && (
          <Grid.Col span={{ base: 12, md: 6 }} display="grid">
            <FairShares most={5} />
          </Grid.Col>
        )}
      </Grid>
      <RecentJobs most={6} />
    </Page>
  );
}

// Apart from the page, so that a push of quotas does not draw the other panels again.
function Figures() {
  return <ClusterFigures queues={totals(useQuotas().data ?? [])} />;
}

function Waiting() {
  const { data } = useQuotas();
  return data && <Backlog quotas={data} most={5} />;
}
