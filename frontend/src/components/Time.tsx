import { formatDuration, formatTime } from "@/lib/time";
import { useNow } from "@/lib/useNow";

const seconds = (time: string) => Date.parse(time) / 1000;

export function Ago({ time }: { time: string }) {
  const now = useNow();
  return (
    <time dateTime={time} title={formatTime(time)}>
      {formatDuration(now - seconds(time), 1)} ago
    </time>
  );
}

/** Keeps counting until `to` is known. */
export function Elapsed({ from, to }: { from: string; to?: string | null }) {
  const now = useNow();
  return formatDuration((to ? seconds(to) : now) - seconds(from));
}
