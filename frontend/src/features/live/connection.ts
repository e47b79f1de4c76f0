import type { QueryClient } from "@tanstack/react-query";

import { LiveCache } from "./cache";

export type Connection = "connecting" | "live" | "lost";

/** Jittered, so that a restarted server does not meet every browser at once. */
const retryDelay = (failures: number) => Math.min(500 * 2 ** failures, 8000) * (0.5 + Math.random() / 2);

/** The server speaks at least every 20 s. A line that has died need not close for minutes. */
const SILENCE_MS = 45_000;

/** Holds a socket open until the returned function is called. */
export function stayConnected(queries: QueryClient, onChange: (connection: Connection) => void) {
  const cache = new LiveCache(queries);
  let connection: Connection = "connecting";
  let socket: WebSocket;
  let timer: number | undefined;
  let failures = 0;

  // React keeps each update that changes nothing until the component is next drawn, which may be never.
  function become(next: Connection) {
    if (next === connection) return;
    connection = next;
    onChange(next);
  }

  function expectMessage() {
    clearTimeout(timer);
    timer = setTimeout(reconnect, SILENCE_MS);
  }

  function hangUp() {
    clearTimeout(timer);
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  }

  function reconnect() {
    hangUp();
    become("lost");
    // If the session has ended, this request leads to the sign-in page.
    void queries.invalidateQueries({ queryKey: ["tenants", "me"] });
    timer = setTimeout(connect, retryDelay(failures++));
  }

  function connect() {
    socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws/v1/live/`);
    expectMessage();
    socket.onopen = () => cache.catchUp();
    // The server sends its figures on connecting, and the page is live once they have come.
    socket.onmessage = (event) => {
      failures = 0;
      expectMessage();
      become("live");
      cache.apply(JSON.parse(event.data));
    };
    socket.onclose = reconnect;
  }

  connect();
  return hangUp;
}
