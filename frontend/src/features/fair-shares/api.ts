import { useQuery } from "@tanstack/react-query";

import { body, client } from "@/api/client";

export const useFairShares = () =>
  useQuery({
    queryKey: ["fairShares"],
    queryFn: async ({ signal }) => (await body(client.GET("/api/v1/fair-shares/", { signal }))).results,
  });
