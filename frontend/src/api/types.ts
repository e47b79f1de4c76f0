import type { components } from "./schema";

type Schemas = components["schemas"];

export type FairShare = Schemas["NamespaceFigures"];
export type Job = Schemas["StoredJob"];
export type JobPhase = Exclude<Schemas["JobState"]["phase"], undefined | null | "">;
export type Overview = Schemas["Overview"];
export type Quota = Schemas["QueueQuota"];
