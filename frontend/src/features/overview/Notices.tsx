import { Alert, List, Stack, Text } from "@mantine/core";
import { IconAlertTriangle, IconPlayerPause, IconPlugConnectedX } from "@tabler/icons-react";

import { Ago } from "@/components/Time";

import { useOverview } from "./api";

export function Notices() {
  const { data: overview } = useOverview();
  if (!overview) return null;
  return (
    <>
      {!overview.scheduler && overview.features.insight && (
        <Alert color="yellow" icon={<IconPlayerPause />} title="No scheduler is reporting">
          Use comes from the queues’ status, and fair shares and explanations are not available. If it is
          down, no waiting job starts. If it is only out of reach, the console’s log says why.
        </Alert>
      )}
      {overview.configurationProblems.length > 0 && (
        <Alert color="red" icon={<IconAlertTriangle />} title="The scheduler’s configuration has problems">
          <List size="sm">
            {overview.configurationProblems.map((problem, index) => (
              <List.Item key={index}>{problem}</List.Item>
            ))}
          </List>
        </Alert>
      )}
      {overview.unreachableServices.map((service, index) => (
        <Alert key={index} color="red" icon={<IconPlugConnectedX />} title={`${service.name} is unreachable`}>
          <Stack gap={4}>
            <Text size="sm">
              It first failed <Ago time={service.since} />. {service.effect}
            </Text>
            <Text size="xs" ff="monospace" style={{ overflowWrap: "anywhere" }}>
              {service.address}: {service.error}
            </Text>
            <Text size="sm">{service.remedy}</Text>
          </Stack>
        </Alert>
      ))}
    </>
  );
}
