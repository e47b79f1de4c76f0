import { useCallback } from "react";
import { useSearchParams } from "react-router";

import { withParams } from "./urls";

/** State that lives in the address, so that a view can be reloaded and shared. */
export function useUrlParam(key: string) {
  const [params, setParams] = useSearchParams();
  const set = useCallback(
    (value: string | null) => setParams((old) => withParams(old, { [key]: value }), { replace: true }),
    [key, setParams],
  );
  return [params.get(key), set] as const;
}
