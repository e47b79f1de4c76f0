import { keepPreviousData, useQuery } from "@tanstack/react-query";

import { body, client } from "@/api/client";
import type { JobPhase } from "@/api/types";
import type { JobFilters } from "@/lib/urls";

import { isActive } from "./phases";

/** Without a `uid`, the latest job of that name. */
export interface JobKey {
  namespace: string;
  name: string;
  uid?: string;
}

const about = ({ uid, ...path }: JobKey, signal: AbortSignal) => ({
  params: { path, query: { uid } },
  signal,
});

export function useJobs(filters: JobFilters & { cursor?: string; limit: number }) {
  const query = {
    ...filters,
    // It comes from the address; the server refuses a phase that does not exist.
    phase: filters.phase as JobPhase | undefined,
    // History keeps the phase that a job had when it was deleted, but such a job neither waits nor runs.
    deleted: filters.phase && isActive(filters.phase) ? ("false" as const) : undefined,
  };
  return useQuery({
    queryKey: ["jobs", "list", query],
    queryFn: ({ signal }) => body(client.GET("/api/v1/jobs/", { params: { query }, signal })),
    placeholderData: keepPreviousData,
  });
}

export const useJob = (job: JobKey) =>
  useQuery({
    queryKey: ["jobs", "one", job],
    queryFn: ({ signal }) =>
      body(client.GET("/api/v1/namespaces/{namespace}/jobs/{name}/", about(job, signal))),
  });

// A reason or an event can change while the job itself does not, and then no hint comes.
const UNHINTED_REFRESH_MS = 3000;

export const useExplanation = (job: JobKey) =>
  useQuery({
    queryKey: ["explanations", job],
    queryFn: ({ signal }) =>
      body(client.GET("/api/v1/namespaces/{namespace}/jobs/{name}/explanation/", about(job, signal))),
    refetchInterval: UNHINTED_REFRESH_MS,
  });

export const useJobEvents = (job: JobKey) =>
  useQuery({
    queryKey: ["events", job],
    queryFn: ({ signal }) =>
      body(client.GET("/api/v1/namespaces/{namespace}/jobs/{name}/events/", about(job, signal))),
    refetchInterval: UNHINTED_REFRESH_MS,
  });
