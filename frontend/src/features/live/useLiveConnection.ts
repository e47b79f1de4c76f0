import { useQueryClient } from "@tanstack/react-query";
import { useEffect, useState } from "react";

import { type Connection, stayConnected } from "./connection";

/** Holds the page's one socket open for as long as the caller is mounted. */
export function useLiveConnection(): Connection {
  const queries = useQueryClient();
  const [connection, setConnection] = useState<Connection>("connecting");
  useEffect(() => stayConnected(queries, setConnection), [queries]);
  return connection;
}
