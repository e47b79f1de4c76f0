import { Badge } from "@mantine/core";
import { IconFlask } from "@tabler/icons-react";

import { useOverview } from "./api";

export function SandboxMark() {
  if (useOverview().data?.mode !== "sandbox") return null;
  return (
    <Badge
      color="grape"
      size="lg"
      fz="xs"
      px={10}
      leftSection={<IconFlask size={14} aria-hidden />}
      title="No real cluster is connected: nodes and pods are simulated."
    >
      Sandbox<span className="mantine-visible-from-xs">: simulated nodes</span>
    </Badge>
  );
}
