import { Alert, Anchor, Skeleton, Stack, Tabs } from "@mantine/core";
import { lazy, Suspense } from "react";
import { Link } from "react-router";

import type { Job } from "@/api/types";
import { DetailsDrawer } from "@/components/DetailsDrawer";
import { Facts } from "@/components/Facts";
import { Loaded } from "@/components/Loaded";
import { Ago, Elapsed } from "@/components/Time";
import { queueUrl } from "@/lib/urls";
import { useUrlParam } from "@/lib/useUrlParam";

import { type JobKey, useJob } from "./api";
import { JobEvents } from "./JobEvents";
import { JobTasks } from "./JobTasks";
import { PhaseBadge } from "./PhaseBadge";
import { shownPhase } from "./phases";
import { describeRequests } from "./requests";
import { WhyItWaits } from "./WhyItWaits";

const JobManifest = lazy(() => import("./JobManifest"));

/** Shows the job that the address names, as `?job=NAMESPACE/NAME[/UID]`. */
export function JobDrawer() {
  const [opened, open] = useUrlParam("job");
  const [namespace, name, uid] = opened?.split("/") ?? [];
  const job = namespace && name ? { namespace, name, uid } : null;
  return (
    <DetailsDrawer
      opened={!!job}
      onClose={() => open(null)}
      title={name ?? ""}
      badge={job && <Phase {...job} />}
    >
      {job && <Details {...job} />}
    </DetailsDrawer>
  );
}

function Phase(key: JobKey) {
  const { data: job } = useJob(key);
  return job && <PhaseBadge summary={job.summary} />;
}

function Details(key: JobKey) {
  return (
    <Loaded query={useJob(key)} what="this job" rows={6}>
      {(job) => (
        <Stack gap="lg">
          {shownPhase(job.summary) === "Pending" && <WhyItWaits {...key} />}
          {job.status?.state?.message && (
            <Alert color={job.summary.phase === "Failed" ? "red" : "gray"} title={job.status.state.reason}>
              {job.status.state.message}
            </Alert>
          )}
          <JobFacts job={job} />
          <Tabs defaultValue="tasks" keepMounted={false}>
            <Tabs.List mb="md">
              <Tabs.Tab value="tasks">Tasks</Tabs.Tab>
              <Tabs.Tab value="events">Events</Tabs.Tab>
              <Tabs.Tab value="manifest">Manifest</Tabs.Tab>
            </Tabs.List>
            <Tabs.Panel value="tasks">
              <JobTasks job={job} />
            </Tabs.Panel>
            <Tabs.Panel value="events">
              <JobEvents {...key} />
            </Tabs.Panel>
            <Tabs.Panel value="manifest">
              <Suspense fallback={<Skeleton height={240} />}>
                <JobManifest job={job} />
              </Suspense>
            </Tabs.Panel>
          </Tabs>
        </Stack>
      )}
    </Loaded>
  );
}

function JobFacts({ job: { metadata, spec, status, summary } }: { job: Job }) {
  const end = summary.finishedAt ?? summary.deletedAt;
  return (
    <Facts
      facts={{
        Namespace: metadata.namespace,
        Queue: (
          <Anchor component={Link} inherit to={queueUrl(summary.queue)}>
            {summary.queue}
          </Anchor>
        ),
        Submitter: summary.submitter,
        Tenant: summary.tenant,
        "Gang minimum": `${spec.minAvailable || summary.replicas} of ${summary.replicas} pods`,
        "Asks for": describeRequests(summary.requested).join(", "),
        "Priority class": spec.priorityClassName,
        Submitted: <Ago time={summary.createdAt} />,
        Waited: <Elapsed from={summary.createdAt} to={summary.startedAt ?? end} />,
        "Run time": summary.startedAt && <Elapsed from={summary.startedAt} to={end} />,
        Retries: status?.retryCount || null,
        Deleted: summary.deletedAt && <Ago time={summary.deletedAt} />,
      }}
    />
  );
}
