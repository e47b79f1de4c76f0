import { expect, test } from "vitest";

import { formatDuration } from "./time";

test.each([
  [-3, 2, "0s"],
  [59.9, 2, "59s"],
  [61, 2, "1m 1s"],
  [3605, 2, "1h"],
  [90061, 2, "1d 1h"],
  [7199, 1, "1h"],
] as const)("%d seconds in %d units read %s", (seconds, units, expected) => {
  expect(formatDuration(seconds, units)).toBe(expected);
});
