import type { Quota } from "@/api/types";
import { summed } from "@/lib/resources";

export interface TreeRow {
  quota: Quota;
  depth: number;
  children: number;
  expanded: boolean;
}

const byName = new Intl.Collator("en", { numeric: true });

/** Every queue once, parents before their children. One whose parent is missing, or in a cycle, starts a tree. */
export function arrange(quotas: Quota[]): TreeRow[] {
  const sorted = quotas.toSorted((a, b) => byName.compare(a.name, b.name) || byName.compare(a.id, b.id));
  const children = new Map<string | null, Quota[]>(sorted.map((quota) => [quota.id, []]));
  const tops: Quota[] = [];
  for (const quota of sorted) (children.get(quota.parent) ?? tops).push(quota);

  const rows = new Map<string, TreeRow>();
  for (const top of [...tops, ...sorted]) {
    const stack = [{ quota: top, depth: 0 }];
    for (let next = stack.pop(); next; next = stack.pop()) {
      const { quota, depth } = next;
      if (rows.has(quota.id)) continue;
      const below = (children.get(quota.id) ?? []).filter((child) => child !== top);
      rows.set(quota.id, { quota, depth, children: below.length, expanded: true });
      for (const child of below.toReversed()) stack.push({ quota: child, depth: depth + 1 });
    }
  }
  return [...rows.values()];
}

export function withoutCollapsed(rows: TreeRow[], collapsed: ReadonlySet<string>): TreeRow[] {
  const shown = [];
  let hideBelow = Infinity;
  for (const row of rows) {
    if (row.depth > hideBelow) continue;
    const folded = collapsed.has(row.quota.id);
    hideBelow = folded ? row.depth : Infinity;
    shown.push(folded ? { ...row, expanded: false } : row);
  }
  return shown;
}

/** The queues whose id contains `search`, with the ancestors that lead to them. */
export function matching(rows: TreeRow[], search: string): TreeRow[] {
  const text = search.trim().toLowerCase();
  const found = [];
  let lastDepth = 0;
  for (const row of rows.toReversed()) {
    if (row.depth < lastDepth || row.quota.id.toLowerCase().includes(text)) {
      found.push(row);
      lastDepth = row.depth;
    }
  }
  return found.reverse();
}

/** A queue's figures cover its subtree, so only the topmost queues are added up. */
export function totals(quotas: Quota[]) {
  const ids = new Set<string | null>(quotas.map((quota) => quota.id));
  const tops = quotas.filter((quota) => !ids.has(quota.parent));
  return {
    allocated: summed(tops.map((quota) => quota.allocated)),
    requested: summed(tops.map((quota) => quota.requested)),
  };
}
