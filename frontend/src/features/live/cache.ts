import type { QueryClient } from "@tanstack/react-query";

import type { FairShare, Overview, Quota } from "@/api/types";

export type LiveMessage =
  | { type: "quotas"; results: Quota[] }
  | { type: "fairShares"; results: FairShare[] }
  | ({ type: "overview" } & Overview)
  | { type: "changed"; topics: string[] };

export const REFETCH_GAP_MS = 300;

/** Keeps the query cache in step with the socket's messages. */
export class LiveCache {
  private readonly stale = new Set<string>();
  private readonly refetching = new Set<string>();

  constructor(private readonly queries: QueryClient) {}

  apply(message: LiveMessage) {
    switch (message.type) {
      case "quotas":
      case "fairShares":
        return void this.store(message.type, message.results);
      case "overview":
        return void this.store(message.type, message);
      case "changed":
        return message.topics.forEach((topic) => void this.refetch(topic));
    }
  }

  /** Nothing is replayed after a gap, so everything is read again. */
  catchUp() {
    const topics = new Set(
      this.queries
        .getQueryCache()
        .getAll()
        .map((query) => String(query.queryKey[0])),
    );
    topics.forEach((topic) => void this.refetch(topic));
  }

  private async store(topic: string, data: unknown) {
    // A reply that is still on its way may be older than this message.
    await this.queries.cancelQueries({ queryKey: [topic] });
    this.queries.setQueryData([topic], data);
  }

  /** One request at a time for a topic, and always one that starts after its last hint. */
  private async refetch(topic: string) {
    this.stale.add(topic);
    if (this.refetching.has(topic)) return;
    this.refetching.add(topic);
    const filter = { queryKey: [topic] };
    while (this.stale.delete(topic)) {
      if (this.queries.isFetching(filter)) this.stale.add(topic);
      await this.queries.invalidateQueries(filter, { cancelRefetch: false });
      await new Promise((resolve) => setTimeout(resolve, REFETCH_GAP_MS));
    }
    this.refetching.delete(topic);
  }
}
