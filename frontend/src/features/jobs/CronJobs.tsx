import { Anchor, Code, Switch, Table, Text } from "@mantine/core";
import { IconCalendarRepeat } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { Link } from "react-router";

import { useRights } from "@/api/me";
import { EmptyState } from "@/components/EmptyState";
import { Loaded } from "@/components/Loaded";
import { Panel } from "@/components/Panel";
import { ShowMore } from "@/components/ShowMore";
import { Ago } from "@/components/Time";
import { notifyFailed } from "@/lib/notify";
import { jobsUrl } from "@/lib/urls";

import { type CronJob, suspendCronJob, useCronJobs } from "./flowsApi";
import classes from "./JobTable.module.css";

export function CronJobs() {
  const cronJobs = useCronJobs();
  return (
    <Panel title="CronJobs" hint="Open one to see its jobs.">
      <Loaded query={cronJobs} what="the CronJobs">
        {(all) =>
          all.length > 0 ? (
            <Table layout="fixed" highlightOnHover aria-label="CronJobs" className={classes.table}>
              <Table.Thead>
                <Table.Tr>
                  <Table.Th>CronJob</Table.Th>
                  <Table.Th w="26%">Schedule</Table.Th>
                  <Table.Th w={80} ta="right" data-from="wide">
                    Active
                  </Table.Th>
                  <Table.Th w={110} ta="right" data-from="medium">
                    Last run
                  </Table.Th>
                  <Table.Th w={110} ta="right" data-from="medium">
                    Last success
                  </Table.Th>
                  <Table.Th w={90}>Enabled</Table.Th>
                </Table.Tr>
              </Table.Thead>
              <Table.Tbody>
                {all.map((cronJob) => (
                  <Row key={cronJob.metadata.uid} cronJob={cronJob} />
                ))}
              </Table.Tbody>
            </Table>
          ) : (
            <EmptyState icon={IconCalendarRepeat} title="No CronJobs">
              A CronJob makes a job on a schedule. Create one through the API or kubectl.
            </EmptyState>
          )
        }
      </Loaded>
      <ShowMore list={cronJobs} />
    </Panel>
  );
}

function Row({ cronJob }: { cronJob: CronJob }) {
  const {
    metadata: { namespace = "", name },
    spec,
    status,
  } = cronJob;
  const writer = useRights().submits(namespace);
  const { mutate } = useMutation({
    mutationFn: (suspend: boolean) => suspendCronJob(cronJob, suspend),
    onError: (error) => notifyFailed(`Could not change ${name}`, error),
  });
  return (
    <Table.Tr>
      <Table.Td>
        <Anchor
          component={Link}
          to={jobsUrl({ namespace, search: `${name}-` })}
          className={`row-link ${classes.link}`}
        >
          {name}
        </Anchor>
        <Text c="dimmed" size="xs" truncate>
          {namespace}
        </Text>
      </Table.Td>
      <Table.Td>
        <Code title={spec.schedule}>{spec.schedule}</Code>
        <Text c="dimmed" size="xs" truncate>
          {spec.timeZone ?? "UTC"}
        </Text>
      </Table.Td>
      <Table.Td ta="right" data-from="wide">
        {status?.active?.length ?? 0}
      </Table.Td>
      {[status?.lastScheduleTime, status?.lastSuccessfulTime].map((time, index) => (
        <Table.Td key={index} ta="right" data-from="medium" c="dimmed">
          {time ? <Ago time={time} /> : "Never"}
        </Table.Td>
      ))}
      <Table.Td>
        <Switch
          className={classes.above}
          aria-label={`Run ${name} on its schedule`}
          disabled={!writer}
          checked={!spec.suspend}
          onChange={() => mutate(!spec.suspend)}
        />
      </Table.Td>
    </Table.Tr>
  );
}
