import type { ReactNode } from "react";
import { Link } from "react-router";

import type { Job } from "@/api/types";
import { Ago, Elapsed } from "@/components/Time";
import { jobUrl } from "@/lib/urls";

import { keyOf } from "./api";
import classes from "./JobTable.module.css";
import { PhaseBadge } from "./PhaseBadge";
import { shownPhase } from "./phases";
import { describeRequests } from "./requests";

export function JobTable({ jobs }: { jobs: Job[] }) {
  return (
    <table aria-label="Jobs" className={`${classes.table} ${classes.plain}`}>
      <JobHeadings />
      <tbody>
        {jobs.map((job) => (
          <tr key={job.metadata.uid}>
            <JobCells job={job} />
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function JobHeadings({ lead }: { lead?: ReactNode }) {
  return (
    <thead>
      <tr>
        <th>
          <div className={classes.named}>{lead}Job</div>
        </th>
        <th style={{ width: 112 }}>Phase</th>
        <th style={{ width: 180 }} data-from="medium">
          Queue
        </th>
        <th style={{ width: 184 }} data-from="wide">
          Submitter
        </th>
        <th style={{ width: 84 }} data-number data-from="wide">
          Pods
        </th>
        <th style={{ width: 112 }} data-number data-from="medium">
          Asks for
        </th>
        <th style={{ width: 92 }} data-number data-from="wide">
          Run time
        </th>
        <th style={{ width: 92 }} data-number>
          Submitted
        </th>
      </tr>
    </thead>
  );
}

/** Plain elements: a row of Mantine's costs several times as much to draw, which shows in a fling. */
export function JobCells({ job, lead }: { job: Job; lead?: ReactNode }) {
  const { status, summary } = job;
  const { namespace, name, uid } = keyOf(job);
  // A later job may have taken a deleted one's name.
  const page = jobUrl(namespace, name, summary.deletedAt ? uid : undefined);
  const requests = describeRequests(summary.requested);
  return (
    <>
      <td>
        <div className={classes.named}>
          {lead}
          <div>
            <Link to={page} className={`row-link ${classes.link}`}>
              {name}
            </Link>
            <small>{namespace}</small>
          </div>
        </div>
      </td>
      <td>
        <PhaseBadge summary={summary} />
      </td>
      <td data-from="medium">{summary.queue}</td>
      <td data-from="wide" data-dimmed>
        {summary.submitter || "–"}
      </td>
      <td data-number data-from="wide">
        {shownPhase(summary) === "Running" && `${status?.running ?? 0} / `}
        {summary.replicas}
      </td>
      <td data-number data-from="medium">
        {requests[0] ?? "–"}
      </td>
      <td data-number data-from="wide" data-dimmed>
        {summary.startedAt ? (
          <Elapsed from={summary.startedAt} to={summary.finishedAt ?? summary.deletedAt} />
        ) : (
          "–"
        )}
      </td>
      <td data-number data-dimmed>
        <Ago time={summary.createdAt} />
      </td>
    </>
  );
}

/** The columns after the phase, for a row that is no job. */
export function WideCells({ asks }: { asks?: string }) {
  return (
    <>
      <td data-from="medium" />
      <td data-from="wide" />
      <td data-from="wide" />
      <td data-from="medium" data-number>
        {asks}
      </td>
      <td data-from="wide" />
      <td data-number>
        <span data-below="medium">{asks}</span>
      </td>
    </>
  );
}
