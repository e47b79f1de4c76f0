import { Badge } from "@mantine/core";

import type { Job } from "@/api/types";

export const PHASE_COLORS: Record<string, string> = {
  Pending: "yellow",
  Running: "indigo",
  Completed: "teal",
  Failed: "red",
  Restarting: "orange",
  Completing: "teal",
  Aborting: "gray",
  Aborted: "gray",
  Terminating: "gray",
  Terminated: "gray",
};

/** A deleted job keeps its outcome, if it had one, but is no longer shown as waiting or running. */
export function PhaseBadge({ summary }: { summary: Job["summary"] }) {
  const phase =
    summary.deletedAt && ["Pending", "Running"].includes(summary.phase) ? "Deleted" : summary.phase;
  return <Badge color={PHASE_COLORS[phase] ?? "gray"}>{phase}</Badge>;
}
