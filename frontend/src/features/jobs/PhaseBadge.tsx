import { Badge } from "@mantine/core";

import type { Job } from "@/api/types";

import { PHASE_COLORS, shownPhase } from "./phases";

export function PhaseBadge({ summary }: { summary: Job["summary"] }) {
  const phase = shownPhase(summary);
  return <Badge color={PHASE_COLORS[phase] ?? "gray"}>{phase}</Badge>;
}
