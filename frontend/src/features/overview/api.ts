import { queryOptions, useQuery } from "@tanstack/react-query";

import { body, client } from "@/api/client";

const overview = queryOptions({
  queryKey: ["overview"],
  queryFn: ({ signal }) => body(client.GET("/api/v1/overview/", { signal })),
});

export const useOverview = () => useQuery(overview);

export const useCapacity = () => useQuery({ ...overview, select: ({ capacity }) => capacity }).data ?? null;
