import { useQuery } from "@tanstack/react-query";

import { body, client } from "@/api/client";

export const useOverview = () =>
  useQuery({
    queryKey: ["overview"],
    queryFn: ({ signal }) => body(client.GET("/api/v1/overview/", { signal })),
  });
