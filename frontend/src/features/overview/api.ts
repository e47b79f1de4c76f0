import { useQuery } from "@tanstack/react-query";

import { body, client } from "@/api/client";
import { overviewQuery as overview } from "@/api/features";
import type { components } from "@/api/schema";

export type Highlight = components["schemas"]["Highlight"];

export const useOverview = () => useQuery(overview);

export const useCapacity = () => useQuery({ ...overview, select: ({ capacity }) => capacity }).data ?? null;

export const useHighlights = () =>
  useQuery({
    queryKey: ["jobs", "highlights"],
    queryFn: ({ signal }) => body(client.GET("/api/v1/jobs/highlights/", { signal })),
  });
