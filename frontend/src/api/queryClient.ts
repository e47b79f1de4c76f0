import { QueryClient } from "@tanstack/react-query";

import { ApiError } from "./client";

/** A query's key starts with the live topic that keeps it fresh, such as "jobs" or "quotas". */
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      staleTime: 30_000,
      // The channel layer may drop a hint.
      refetchInterval: 60_000,
      // The server may be on this machine, where the browser's idea of "offline" does not apply.
      networkMode: "always",
      retry: (failures, error) => failures < 2 && !(error instanceof ApiError && error.status < 500),
    },
  },
});
