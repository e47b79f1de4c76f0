import { expect, test } from "vitest";

import type { Quota } from "@/api/types";

import { quota } from "./testing";
import { unpromised, type Usage, usageOf } from "./usage";

type Amounts = Partial<Record<keyof Quota, number>>;

test.each<[string, Amounts, Partial<Usage>]>([
  ["use above the deserved amount is borrowed", { allocated: 6, deserved: 4 }, { used: 6, borrowed: 2 }],
  ["the larger entitlement counts", { allocated: 6, deserved: 2, guarantee: 5 }, { borrowed: 1 }],
  ["with no entitlement set, nothing is borrowed", { allocated: 6 }, { borrowed: 0, deserved: null }],
  ["deserving zero makes it all borrowed", { allocated: 6, deserved: 0 }, { borrowed: 6 }],
  ["waiting is what is requested and not held", { allocated: 6, requested: 10 }, { waiting: 4 }],
  [
    "the bar ends at the limit",
    { allocated: 2, requested: 99, limit: 8, capability: 16 },
    { limit: 8, scale: 8 },
  ],
  ["use above a lowered limit stays in view", { allocated: 12, limit: 8 }, { scale: 12 }],
  ["without a limit the bar has room to spare", { allocated: 8 }, { limit: null, scale: 10 }],
  ["without a scheduler the capability is the limit", { capability: 16 }, { limit: 16, fairShare: null }],
])("%s", (_, amounts, expected) => {
  const fields = Object.fromEntries(Object.entries(amounts).map(([field, gpu]) => [field, { gpu }]));
  expect(usageOf(quota("q", fields), "gpu", null)).toMatchObject(expected);
});

test("without a limit the bar ends at the cluster's capacity, where that is known", () => {
  const usage = usageOf(quota("q", { allocated: { gpu: 8 } }), "gpu", { gpu: 128 });
  expect(usage).toMatchObject({ limit: null, scale: 128 });
});

test("the cluster has left what the other queues under root are not promised", () => {
  const quotas = [
    quota("a", { parent: "root", deserved: { gpu: 20 }, guarantee: { gpu: 4 } }),
    quota("a1", { parent: "a", guarantee: { gpu: 4 } }),
    quota("edited", { parent: "root", guarantee: { gpu: 8 } }),
  ];
  expect(unpromised({ gpu: 16 }, quotas, "edited")).toEqual({ guarantee: { gpu: 12 }, deserved: { gpu: 0 } });
});
