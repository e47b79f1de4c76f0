import { Button, NativeSelect, Text } from "@mantine/core";
import { IconEye } from "@tabler/icons-react";
import { useQueryClient } from "@tanstack/react-query";
import { useEffect, useRef } from "react";

import { useMe } from "@/api/me";
import { useViewAs, type View } from "@/api/viewing";

import classes from "./ViewingAs.module.css";

export function ViewingAs() {
  const view = useMe().data?.viewingAs;
  useFreshPageFor(view);
  const viewAs = useViewAs();
  if (!view) return null;
  return (
    <section className={classes.bar} aria-label="Tenant’s view">
      <IconEye size={18} stroke={1.7} aria-hidden />
      <Text size="sm">
        Viewing <b>{view.tenant}</b> as a
      </Text>
      <NativeSelect
        size="xs"
        aria-label="Role to view as"
        data={["viewer", "member", "manager"]}
        value={view.role}
        onChange={(event) => viewAs.mutate({ ...view, role: event.currentTarget.value as View["role"] })}
      />
      <Text size="xs" visibleFrom="md">
        What you change is real, and is logged under your name.
      </Text>
      <Button size="xs" ml="auto" loading={viewAs.isPending} onClick={() => viewAs.mutate(null)}>
        <span>
          Back<span className="mantine-visible-from-xs"> to administrator</span>
        </span>
      </Button>
    </section>
  );
}

/** Another tab may change the session's view. Undefined until it is known. */
function useFreshPageFor(view: View | null | undefined) {
  const queries = useQueryClient();
  const shown = useRef(view);
  useEffect(() => {
    if (shown.current !== undefined && shown.current !== view) void queries.invalidateQueries();
    shown.current = view;
  }, [queries, view]);
}
