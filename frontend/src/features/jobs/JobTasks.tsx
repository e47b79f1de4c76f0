import { Badge, Group, Paper, Progress, Stack, Text } from "@mantine/core";

import type { Job } from "@/api/types";
import { percent } from "@/lib/resources";

const POD_COLORS = {
  Succeeded: "teal",
  Running: "indigo",
  Pending: "yellow",
  Failed: "red",
  Unknown: "gray",
};

export function JobTasks({ job: { spec, status } }: { job: Job }) {
  return (
    <Stack gap="sm">
      {spec.tasks?.map(({ name = "", replicas = 0, minAvailable = replicas, template }, index) => {
        const counts = status?.taskStatusCount?.[name]?.phase ?? {};
        const pods = Object.entries(POD_COLORS).flatMap(([phase, color]) =>
          counts[phase] ? { phase, color, count: counts[phase] } : [],
        );
        return (
          <Paper key={index} withBorder p="sm" role="group" aria-label={`Task ${name}`}>
            <Group justify="space-between" gap="xs">
              <Text size="sm" fw={600}>
                {name}
              </Text>
              <Group gap={6}>
                {pods.map(({ phase, color, count }) => (
                  <Badge key={phase} color={color}>
                    {count} {phase.toLowerCase()}
                  </Badge>
                ))}
                {pods.length === 0 && <Badge color="gray">No pods</Badge>}
              </Group>
            </Group>
            <Progress.Root size={6} my={8} bg="var(--track)" transitionDuration={400} aria-hidden>
              {pods.map(({ phase, color, count }) => (
                <Progress.Section key={phase} color={color} value={percent(count, replicas)} />
              ))}
            </Progress.Root>
            <Text c="dimmed" size="xs" style={{ overflowWrap: "anywhere" }}>
              {[
                `${replicas} ${replicas === 1 ? "replica" : "replicas"}`,
                ...(minAvailable < replicas ? [`at least ${minAvailable}`] : []),
                ...(template?.spec?.containers?.map((container) => container.image) ?? []),
              ].join(" · ")}
            </Text>
          </Paper>
        );
      })}
    </Stack>
  );
}
