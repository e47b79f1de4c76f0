import { Button, Skeleton, Stack } from "@mantine/core";
import { IconAlertTriangle } from "@tabler/icons-react";
import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";

import { ApiError } from "@/api/client";

import { EmptyState } from "./EmptyState";

interface Props<Data> {
  query: UseQueryResult<Data>;
  what: string;
  rows?: number;
  children: (data: Data) => ReactNode;
}

/** Shows a query's data, or that it is loading or has failed. The last data outlives an outage, but not a refusal. */
export function Loaded<Data>({ query, what, rows = 4, children }: Props<Data>) {
  const { data } = query;
  const error = useLastingError(query);
  const refused = error instanceof ApiError && error.status < 500;
  if (data !== undefined && !refused) return children(data);
  if (error) {
    const retry = (
      <Button variant="default" size="xs" loading={query.isFetching} onClick={() => query.refetch()}>
        Try again
      </Button>
    );
    return (
      <div role="alert">
        <EmptyState icon={IconAlertTriangle} color="red" title={`Could not load ${what}`} action={retry}>
          {error instanceof ApiError ? error.message : "The server did not answer."}
        </EmptyState>
      </div>
    );
  }
  return (
    <Stack gap="sm" p="md" role="status" aria-label={`Loading ${what}`}>
      {Array.from({ length: rows }, (_, row) => (
        <Skeleton key={row} height={28} />
      ))}
    </Stack>
  );
}

/** A query without data forgets its error at each refetch, and every live hint starts one. */
function useLastingError({ error, isPending, errorUpdateCount }: UseQueryResult<unknown>) {
  const [last, setLast] = useState(error);
  if (error && error !== last) setLast(error);
  return error ?? (isPending && errorUpdateCount > 0 ? last : null);
}
