import type { Quota } from "@/api/types";

export function quota(id: string, fields: Partial<Quota> = {}): Quota {
  return {
    id,
    name: id,
    kind: "Queue",
    namespace: "",
    parent: null,
    state: "Open",
    weight: 1,
    priority: 0,
    guarantee: {},
    deserved: {},
    capability: {},
    allocated: {},
    requested: null,
    fairShare: null,
    limit: null,
    share: null,
    waitingJobs: 0,
    runningJobs: 0,
    policy: "",
    problem: "",
    ...fields,
  };
}
