import { Badge } from "@mantine/core";

const COLORS: Record<string, string> = { Open: "teal", Closing: "yellow" };

export function StateBadge({ state }: { state: string }) {
  return <Badge color={COLORS[state] ?? "gray"}>{state}</Badge>;
}
