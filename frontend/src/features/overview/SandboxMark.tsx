import { Badge } from "@mantine/core";
import { IconFlask } from "@tabler/icons-react";

import { useSandbox } from "@/api/features";

export function SandboxMark() {
  if (!useSandbox()) return null;
  return (
    <Badge
      color="grape"
      size="lg"
      fz="xs"
      px={10}
      leftSection={<IconFlask size={14} aria-hidden />}
      title="No real cluster is connected: nodes, pods and history are simulated."
    >
      Simulated<span className="mantine-visible-from-xs"> nodes and history</span>
    </Badge>
  );
}
