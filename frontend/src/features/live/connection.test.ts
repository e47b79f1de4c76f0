import { QueryClient } from "@tanstack/react-query";
import { afterEach, expect, test, vi } from "vitest";

import { stayConnected } from "./connection";

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

test("only a change of the connection is told, however many messages come", () => {
  const sockets: Socket[] = [];
  class Socket {
    onmessage?: (event: { data: string }) => void;
    onclose?: () => void;
    close = vi.fn();
    constructor() {
      sockets.push(this);
    }
  }
  vi.useFakeTimers();
  vi.stubGlobal("WebSocket", Socket);
  vi.stubGlobal("location", { origin: "http://console.test" });
  const speak = () => sockets.at(-1)?.onmessage?.({ data: '{"type": "changed", "topics": []}' });
  function drop() {
    sockets.at(-1)?.onclose?.();
    vi.advanceTimersByTime(1000);
  }

  const told: string[] = [];
  const hangUp = stayConnected(new QueryClient(), (connection) => told.push(connection));
  for (const event of [speak, speak, speak, drop, drop, speak, speak]) event();
  hangUp();

  expect(sockets).toHaveLength(3);
  expect(told).toEqual(["live", "lost", "live"]);
});
