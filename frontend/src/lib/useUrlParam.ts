import { useCallback } from "react";
import { type NavigateOptions, useNavigate, useSearchParams } from "react-router";

import { withParams } from "./urls";

/** State that lives in the address, so that a view can be reloaded and shared. */
export function useUrlParams() {
  const [params] = useSearchParams();
  const navigate = useNavigate();
  const change = useCallback(
    (changes: Parameters<typeof withParams>[1], options: NavigateOptions = { replace: true }) => {
      // From the address itself: the last render may not have seen the change before this one.
      void navigate(
        `${location.pathname}?${withParams(new URLSearchParams(location.search), changes)}`,
        options,
      );
    },
    [navigate],
  );
  return [params, change] as const;
}

export function useUrlParam(key: string) {
  const [params, change] = useUrlParams();
  const set = useCallback((value: string | null) => change({ [key]: value }), [key, change]);
  return [params.get(key), set] as const;
}
