import { Text, Timeline } from "@mantine/core";
import { IconTimeline } from "@tabler/icons-react";

import { EmptyState } from "@/components/EmptyState";
import { Loaded } from "@/components/Loaded";
import { Ago } from "@/components/Time";

import { type JobKey, useJobEvents } from "./api";

const bullet = (color: string) => ({
  itemBullet: { border: 0, background: `var(--mantine-color-${color}-6)` },
});

export function JobEvents(job: JobKey) {
  return (
    <Loaded query={useJobEvents(job)} what="the events">
      {({ results }) =>
        results.length > 0 ? (
          <Timeline bulletSize={10} lineWidth={1}>
            {results.map((event, index) => (
              <Timeline.Item
                key={index}
                styles={bullet(event.type === "Warning" ? "yellow" : "gray")}
                mt={index && "md"}
              >
                <Text size="sm" fw={600} lh={1}>
                  {event.reason}
                </Text>
                <Text size="sm" mt={4} style={{ overflowWrap: "anywhere" }}>
                  {event.message}
                </Text>
                <Text c="dimmed" size="xs">
                  {event.type} · {event.kind} {event.name} · <Ago time={event.time} />
                </Text>
              </Timeline.Item>
            ))}
          </Timeline>
        ) : (
          <EmptyState icon={IconTimeline} title="No events">
            Nothing has been reported about this job, or its events have expired.
          </EmptyState>
        )
      }
    </Loaded>
  );
}
