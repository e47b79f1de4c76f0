import { Anchor, Table, Text } from "@mantine/core";
import { Link, useLocation } from "react-router";

import type { Job } from "@/api/types";
import { Ago, Elapsed } from "@/components/Time";
import { withParams } from "@/lib/urls";

import classes from "./JobTable.module.css";
import { PhaseBadge } from "./PhaseBadge";
import { shownPhase } from "./phases";
import { describeRequests } from "./requests";

export function JobTable({ jobs }: { jobs: Job[] }) {
  return (
    <Table layout="fixed" highlightOnHover aria-label="Jobs" className={classes.table}>
      <Table.Thead>
        <Table.Tr>
          <Table.Th>Job</Table.Th>
          <Table.Th w={112}>Phase</Table.Th>
          <Table.Th w={180} data-from="medium">
            Queue
          </Table.Th>
          <Table.Th w="14%" data-from="wide">
            Submitter
          </Table.Th>
          <Table.Th w={84} ta="right" data-from="wide">
            Pods
          </Table.Th>
          <Table.Th w={88} ta="right" data-from="medium">
            Asks for
          </Table.Th>
          <Table.Th w={92} ta="right" data-from="wide">
            Run time
          </Table.Th>
          <Table.Th w={92} ta="right">
            Submitted
          </Table.Th>
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {jobs.map((job) => (
          <JobRow key={job.metadata.uid} job={job} />
        ))}
      </Table.Tbody>
    </Table>
  );
}

function JobRow({ job: { metadata, status, summary } }: { job: Job }) {
  const params = new URLSearchParams(useLocation().search);
  // A later job may have taken a deleted one's name.
  const key = [metadata.namespace, metadata.name, ...(summary.deletedAt ? [metadata.uid] : [])];
  const details = `?${withParams(params, { job: key.join("/") })}`;
  const requests = describeRequests(summary.requested);
  return (
    <Table.Tr>
      <Table.Td>
        <Anchor component={Link} to={details} className={`row-link ${classes.link}`}>
          {metadata.name}
        </Anchor>
        <Text c="dimmed" size="xs" truncate>
          {metadata.namespace}
        </Text>
      </Table.Td>
      <Table.Td>
        <PhaseBadge summary={summary} />
      </Table.Td>
      <Table.Td data-from="medium">{summary.queue}</Table.Td>
      <Table.Td data-from="wide" c="dimmed">
        {summary.submitter || "–"}
      </Table.Td>
      <Table.Td ta="right" data-from="wide">
        {shownPhase(summary) === "Running" && `${status?.running ?? 0} / `}
        {summary.replicas}
      </Table.Td>
      <Table.Td ta="right" data-from="medium">
        {requests[0] ?? "–"}
      </Table.Td>
      <Table.Td ta="right" data-from="wide" c="dimmed">
        {summary.startedAt ? (
          <Elapsed from={summary.startedAt} to={summary.finishedAt ?? summary.deletedAt} />
        ) : (
          "–"
        )}
      </Table.Td>
      <Table.Td ta="right" c="dimmed">
        <Ago time={summary.createdAt} />
      </Table.Td>
    </Table.Tr>
  );
}
