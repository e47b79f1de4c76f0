import { queryOptions, useQuery } from "@tanstack/react-query";

import { body, client } from "./client";
import type { components } from "./schema";

export type Features = components["schemas"]["Features"];

export const overviewQuery = queryOptions({
  queryKey: ["overview"],
  queryFn: ({ signal }) => body(client.GET("/api/v1/overview/", { signal })),
});

/** What this cluster can do. Each flag is undefined until that is known. */
export const useFeatures = (): Partial<Features> =>
  useQuery({ ...overviewQuery, select: ({ features }) => features }).data ?? {};

/** Whether nodes, jobs and history are simulated. */
export const useSandbox = () => useQuery({ ...overviewQuery, select: ({ mode }) => mode }).data === "sandbox";
