import { expect, test } from "vitest";

import { gapsOf } from "./gaps";

test("a tenant needs a namespace, and queues that exist", () => {
  const tenant = { namespaces: ["lab"], queues: ["lab", "lba"] };
  expect(gapsOf(tenant, ["root", "lab"])).toEqual(["There is no queue lba."]);
  expect(gapsOf(tenant, [])).toEqual([]);
  expect(gapsOf({ namespaces: [], queues: [] }, ["root"])).toHaveLength(2);
});
