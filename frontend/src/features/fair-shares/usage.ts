import type { FairShare } from "@/api/types";
import { CPU, formatAmount, formatNumber, MEMORY, resourceLabel } from "@/lib/resources";

export const heaviest = (shares: FairShare[], most: number) =>
  shares.toSorted((a, b) => b.decayedUsage - a.decayedUsage).slice(0, most);

/** Resource-seconds in words: "2.5 GPU-hours", or minutes while it is less than one. */
export function formatUsage(resource: string, resourceSeconds: number): string {
  if (resource === MEMORY) return `${formatAmount(resource, resourceSeconds / 3600)}-hours`;
  const seconds = resource === CPU ? resourceSeconds / 1000 : resourceSeconds;
  const [size, unit] = seconds < 3600 ? [60, "min"] : [3600, "hours"];
  const amount = formatNumber(seconds / size);
  return `${amount} ${resourceLabel(resource)}-${amount === "1" ? unit.replace(/s$/, "") : unit}`;
}

/** Recent use after `seconds`, if the namespace goes on holding `running`. */
export function usageAfter({ decayedUsage, halfLifeSeconds }: FairShare, running: number, seconds: number) {
  const settled = (running * halfLifeSeconds) / Math.LN2;
  return settled + (decayedUsage - settled) * 2 ** (-seconds / halfLifeSeconds);
}
