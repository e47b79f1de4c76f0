import { keepPreviousData, useQuery } from "@tanstack/react-query";

import { body, client } from "@/api/client";
import type { JobFilters } from "@/lib/urls";

export interface JobKey {
  namespace: string;
  name: string;
}

export const useJobs = (query: JobFilters & { cursor?: string; limit: number }) =>
  useQuery({
    queryKey: ["jobs", "list", query],
    queryFn: ({ signal }) => body(client.GET("/api/v1/jobs/", { params: { query }, signal })),
    placeholderData: keepPreviousData,
  });

export const useJob = (path: JobKey) =>
  useQuery({
    queryKey: ["jobs", "one", path],
    queryFn: ({ signal }) =>
      body(client.GET("/api/v1/namespaces/{namespace}/jobs/{name}/", { params: { path }, signal })),
  });

// A reason or an event can change while the job itself does not, and then no hint comes.
const UNHINTED_REFRESH_MS = 5000;

export const useExplanation = (path: JobKey) =>
  useQuery({
    queryKey: ["explanations", path],
    queryFn: ({ signal }) =>
      body(
        client.GET("/api/v1/namespaces/{namespace}/jobs/{name}/explanation/", { params: { path }, signal }),
      ),
    refetchInterval: UNHINTED_REFRESH_MS,
  });

export const useJobEvents = (path: JobKey) =>
  useQuery({
    queryKey: ["events", path],
    queryFn: ({ signal }) =>
      body(client.GET("/api/v1/namespaces/{namespace}/jobs/{name}/events/", { params: { path }, signal })),
    refetchInterval: UNHINTED_REFRESH_MS,
  });
