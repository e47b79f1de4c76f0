import { Grid } from "@mantine/core";

import { Page } from "@/components/Page";
import { FairShares } from "@/features/fair-shares/FairShares";
import { JobDrawer } from "@/features/jobs/JobDrawer";
import { RecentJobs } from "@/features/jobs/RecentJobs";
import { useCapacity } from "@/features/overview/api";
import { ClusterFigures } from "@/features/overview/ClusterFigures";
import { Notices } from "@/features/overview/Notices";
import { useQuotas } from "@/features/queues/api";
import { QueueTree } from "@/features/queues/QueueTree";
import { totals } from "@/features/queues/tree";

export function OverviewPage() {
  return (
    <Page title="Overview">
      <Notices />
      <Figures />
      <QueueTree capacity={useCapacity()} maxHeight="560px" />
      <Grid>
        <Grid.Col span={{ base: 12, lg: 7 }} display="grid">
          <RecentJobs most={6} />
        </Grid.Col>
        <Grid.Col span={{ base: 12, lg: 5 }} display="grid">
          <FairShares most={6} />
        </Grid.Col>
      </Grid>
      <JobDrawer />
    </Page>
  );
}

// Apart from the page, so that a push of quotas does not draw the other panels again.
function Figures() {
  return <ClusterFigures queues={totals(useQuotas().data ?? [])} />;
}
