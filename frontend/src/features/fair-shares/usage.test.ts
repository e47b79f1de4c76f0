import { expect, test } from "vitest";

import type { FairShare } from "@/api/types";

import { formatUsage, usageAfter } from "./usage";

test.each([
  ["nvidia.com/gpu", 90, "1.5 GPU-min"],
  ["nvidia.com/gpu", 36_000, "10 GPU-hours"],
  ["nvidia.com/gpu", 3610, "1 GPU-hour"],
  ["cpu", 7_200_000, "2 CPU-hours"],
  ["memory", 3600 * 2 ** 31, "2 GiB-hours"],
])("%s: %d resource-seconds read %s", (resource, seconds, expected) => {
  expect(formatUsage(resource, seconds)).toBe(expected);
});

test("use halves with each half-life, and what is held adds to it", () => {
  const share = { decayedUsage: 36_000, halfLifeSeconds: 14_400 } as FairShare;
  expect(usageAfter(share, 0, 14_400)).toBe(18_000);
  expect(usageAfter(share, 8, 1) - usageAfter(share, 0, 1)).toBeCloseTo(8);
});
