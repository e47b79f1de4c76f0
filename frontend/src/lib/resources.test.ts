import { expect, test } from "vitest";

import { formatAmount, percent, resourceLabel, resourceNames, type Resources } from "./resources";

test.each([
  ["nvidia.com/gpu", 1200, "1,200"],
  ["cpu", 64000, "64"],
  ["cpu", 1, "0.001"],
  ["memory", 0, "0"],
  ["memory", 1023, "1,023 B"],
  ["memory", 1.5 * 2 ** 30, "1.5 GiB"],
  ["memory", 2 ** 50, "1 PiB"],
  ["hugepages-2Mi", 2 ** 21, "2 MiB"],
])("%s: %d reads %s", (resource, amount, expected) => {
  expect(formatAmount(resource, amount)).toBe(expected);
});

test.each([
  ["nvidia.com/gpu", "GPU"],
  ["gpu-model/NVIDIA-H100", "H100"],
  ["amd.com/gpu", "amd.com/gpu"],
  ["constructor", "constructor"],
])("%s is labelled %s", (resource, expected) => {
  expect(resourceLabel(resource)).toBe(expected);
});

test("GPUs come first, and pods are left out", () => {
  const lists: (Resources | null)[] = [
    { "a/fpga": 1, memory: 1, pods: 1 },
    null,
    { cpu: 1, "gpu-model/T4": 1, "nvidia.com/gpu": 1 },
  ];
  expect(resourceNames(lists)).toEqual(["nvidia.com/gpu", "gpu-model/T4", "cpu", "memory", "a/fpga"]);
});

test.each([
  [1, 4, 25],
  [5, 4, 100],
  [0, 0, 0],
])("%d of %d is %d percent", (part, whole, expected) => {
  expect(percent(part, whole)).toBe(expected);
});
