import { useMutation } from "@tanstack/react-query";

import { notifyFailed } from "@/lib/notify";

import { client } from "./client";
import type { components } from "./schema";

export type View = components["schemas"]["View"];

/** Takes a tenant's place, or with null leaves it, and starts afresh on the overview. */
export const useViewAs = () =>
  useMutation({
    mutationFn: (view: View | null) =>
      view ? client.PUT("/api/v1/me/viewing-as/", { body: view }) : client.DELETE("/api/v1/me/viewing-as/"),
    onSuccess: () => location.assign("/"),
    onError: (error) => notifyFailed("The view was not changed", error),
  });
