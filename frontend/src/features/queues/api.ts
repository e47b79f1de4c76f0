import { queryOptions, useQuery } from "@tanstack/react-query";

import { body, client } from "@/api/client";

const quotas = queryOptions({
  queryKey: ["quotas"],
  queryFn: async ({ signal }) => (await body(client.GET("/api/v1/quotas/", { signal }))).results,
});

export const useQuotas = () => useQuery(quotas);

export const useQueueIds = () =>
  useQuery({ ...quotas, select: (rows) => rows.map((quota) => quota.id).sort() }).data ?? [];
