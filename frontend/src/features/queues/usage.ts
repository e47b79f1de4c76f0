import type { Quota } from "@/api/types";
import { CPU, GPU, MEMORY, resourceNames, type Resources, summed } from "@/lib/resources";

/** One queue's figures for one resource. Null means not set, or not reported by a scheduler. */
export interface Usage {
  used: number;
  /** The part of `used` above the deserved or guaranteed amount, whichever is larger. */
  borrowed: number;
  /** Asked for by work that has not been placed. */
  waiting: number;
  guarantee: number | null;
  deserved: number | null;
  fairShare: number | null;
  limit: number | null;
  /** The amount at the right end of the bar. */
  scale: number;
}

/** `capacity` is the cluster's, where the user may know it. */
export function usageOf(quota: Quota, resource: string, capacity: Resources | null): Usage {
  const used = quota.allocated[resource] ?? 0;
  const waiting = Math.max(0, (quota.requested?.[resource] ?? 0) - used);
  const guarantee = quota.guarantee[resource] ?? null;
  const deserved = quota.deserved[resource] ?? null;
  const fairShare = quota.fairShare?.[resource] ?? null;
  const limit = quota.limit?.[resource] ?? quota.capability[resource] ?? null;
  const entitled = Math.max(guarantee ?? 0, deserved ?? 0);
  const borrowed = guarantee === null && deserved === null ? 0 : Math.max(0, used - entitled);
  const largest = Math.max(used, entitled, fairShare ?? 0);
  // With no known end the bar keeps room to spare, so that it never looks full.
  const end = limit ?? capacity?.[resource] ?? 1.25 * Math.max(largest, used + waiting);
  const scale = Math.max(largest, end);
  return { used, borrowed, waiting, guarantee, deserved, fairShare, limit, scale };
}

/** What there is to choose from: the usual three, the `others`, and whatever these queues use or set. */
export function resourcesOf(quotas: Quota[], ...others: Resources[]): string[] {
  const lists = quotas.flatMap((quota) => [
    quota.allocated,
    quota.requested,
    quota.guarantee,
    quota.deserved,
    quota.capability,
    quota.limit,
  ]);
  return resourceNames([{ [GPU]: 0, [CPU]: 0, [MEMORY]: 0 }, ...others, ...lists]);
}

export const FIGURE_LABELS = {
  used: "Used",
  borrowed: "Borrowed",
  waiting: "Asked for",
  guarantee: "Guarantee",
  deserved: "Deserved",
  fairShare: "Fair share",
  limit: "Limit",
};

export type Figure = keyof typeof FIGURE_LABELS;
export const FIGURES = Object.keys(FIGURE_LABELS) as Figure[];

export type Unpromised = Record<"guarantee" | "deserved", Resources>;

/** What the queues directly under root leave of the cluster. That of `edited` counts as free. */
export function unpromised(capacity: Resources, quotas: Quota[], edited: string): Unpromised {
  const others = quotas.filter(({ id, parent }) => parent === "root" && id !== edited);
  const left = (promise: keyof Unpromised) => {
    const taken = summed(others.map((quota) => quota[promise]));
    return Object.fromEntries(
      Object.entries(capacity).map(([name, all]) => [name, Math.max(0, all - (taken[name] ?? 0))]),
    );
  };
  return { guarantee: left("guarantee"), deserved: left("deserved") };
}
