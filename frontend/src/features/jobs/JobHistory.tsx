import { Badge, Box, Group, Stack, Text } from "@mantine/core";

import { Loaded } from "@/components/Loaded";
import { Panel } from "@/components/Panel";
import { Elapsed } from "@/components/Time";
import { formatTime } from "@/lib/time";

import { type Attempt, type JobKey, type MomentType, useHistory } from "./api";
import classes from "./JobPage.module.css";
import { LogText } from "./LogText";
import { Moments } from "./Moments";

const MOMENTS: Record<MomentType, [label: string, color: string]> = {
  submitted: ["Submitted", "gray"],
  admitted: ["Admitted", "gray"],
  started: ["Started", "indigo"],
  podFailed: ["A pod failed", "red"],
  evicted: ["Evicted", "orange"],
  restarted: ["Restarted", "orange"],
  suspended: ["Suspended", "gray"],
  resumed: ["Resumed", "indigo"],
  completed: ["Completed", "teal"],
  failed: ["Failed", "red"],
  terminated: ["Cancelled", "gray"],
  deleted: ["Deleted from the cluster", "gray"],
};

export function JobTimeline(job: JobKey) {
  return (
    <Panel title="Timeline" hint="Newest first.">
      <Loaded query={useHistory(job)} what="the timeline">
        {({ timeline }) => (
          <div className={classes.history} tabIndex={0}>
            <Moments
              moments={timeline.toReversed().map(({ type, time, message }) => ({
                title: MOMENTS[type][0],
                color: MOMENTS[type][1],
                when: <time dateTime={time}>{formatTime(time)}</time>,
                details: message,
              }))}
            />
          </div>
        )}
      </Loaded>
    </Panel>
  );
}

/** Only where there is something to tell: the timeline has all there is to a first attempt that goes well. */
export function JobAttempts(job: JobKey) {
  const attempts = useHistory(job).data?.attempts ?? [];
  if (!attempts.some(({ number, failure, eviction }) => number > 1 || failure || eviction)) return null;
  const lastFailed = attempts.filter(({ failure }) => failure).at(-1);
  return (
    <Panel title="Attempts" hint="How each ended, and which pod failed first.">
      <Stack gap="md" className={classes.history} tabIndex={0}>
        {attempts.toReversed().map((attempt) => (
          <OneAttempt key={attempt.number} attempt={attempt} showLog={attempt === lastFailed} />
        ))}
      </Stack>
    </Panel>
  );
}

function OneAttempt({ attempt, showLog }: { attempt: Attempt; showLog: boolean }) {
  const { number, startedAt, endedAt, outcome, message, failure, eviction } = attempt;
  const [label, color] = outcome
    ? MOMENTS[outcome]
    : startedAt
      ? ["Running", "indigo"]
      : ["Starting", "yellow"];
  return (
    <Stack gap={4} role="group" aria-label={`Attempt ${number}`}>
      <Group gap="xs">
        <Text size="sm" fw={600}>
          Attempt {number}
        </Text>
        <Badge color={color}>{label}</Badge>
        {startedAt && (
          <Text c="dimmed" size="xs" ml="auto">
            <Elapsed from={startedAt} to={endedAt} />
          </Text>
        )}
      </Group>
      {eviction && (
        <Text size="sm">
          <b>{eviction.pod}</b> was evicted{eviction.node && ` from ${eviction.node}`}:{" "}
          {eviction.message || eviction.reason}
        </Text>
      )}
      {failure && (
        <Text size="sm">
          <b>{failure.pod}</b> failed first{failure.node && `, on ${failure.node}`}:{" "}
          {[
            failure.exitCode !== null && `exit code ${failure.exitCode}`,
            failure.reason !== "Error" && failure.reason,
            failure.message,
          ]
            .filter(Boolean)
            .join(", ")}
        </Text>
      )}
      {message && message !== eviction?.message && (
        <Text c="dimmed" size="xs">
          {message}
        </Text>
      )}
      {failure?.container &&
        (failure.log ? (
          <Text component="details" size="xs" open={showLog}>
            <summary style={{ cursor: "pointer" }}>The end of its log</summary>
            <Box mt={6}>
              <LogText
                label={`Log of the failure in attempt ${number}`}
                text={failure.log}
                maxHeight="180px"
              />
            </Box>
          </Text>
        ) : (
          <Text c="dimmed" size="xs">
            {failure.log === null ? "Its log could not be read." : "Its log was empty."}
          </Text>
        ))}
    </Stack>
  );
}
