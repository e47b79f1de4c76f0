import { expect, test } from "vitest";

import { formatUsage } from "./usage";

test.each([
  ["nvidia.com/gpu", 90, "1.5 GPU-min"],
  ["nvidia.com/gpu", 36_000, "10 GPU-hours"],
  ["cpu", 7_200_000, "2 CPU-hours"],
  ["memory", 3600 * 2 ** 31, "2 GiB-hours"],
])("%s: %d resource-seconds read %s", (resource, seconds, expected) => {
  expect(formatUsage(resource, seconds)).toBe(expected);
});
