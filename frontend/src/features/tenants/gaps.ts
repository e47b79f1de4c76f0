import type { Tenant } from "./api";

/** What keeps a tenant's members from submitting. `existing` is empty until the queues have loaded. */
export function gapsOf(
  { namespaces = [], queues = [] }: Pick<Tenant, "namespaces" | "queues">,
  existing: string[],
) {
  const missing = existing.length > 0 ? queues.filter((queue) => !existing.includes(queue)) : [];
  return [
    ...(namespaces.length > 0 ? [] : ["It has no namespace for its jobs."]),
    ...(queues.length > 0 ? [] : ["It has no queue to submit to."]),
    ...missing.map((queue) => `There is no queue ${queue}.`),
  ];
}
