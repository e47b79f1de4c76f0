import { Group, Pill, Select, TextInput } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { IconSearch } from "@tabler/icons-react";
import { useEffect, useRef } from "react";

import type { JobFilters } from "@/lib/urls";

import { PHASE_COLORS } from "./phases";

interface Props {
  filters: JobFilters;
  queues: string[];
  onChange: (changes: JobFilters) => void;
}

const clearButton = (label: string) => ({ "aria-label": label, "aria-hidden": false, tabIndex: 0 });

export function JobFilterBar({ filters, queues, onChange }: Props) {
  const { search = "", phase, queue, namespace } = filters;
  const searchBox = useRef<HTMLInputElement>(null);
  const onSearch = useDebouncedCallback((text: string) => onChange({ search: text.trim() }), 200);

  // The box follows the address, except while it is typed in and so ahead of it.
  useEffect(() => {
    if (searchBox.current && searchBox.current !== document.activeElement) searchBox.current.value = search;
  }, [search]);

  return (
    <Group gap="xs">
      {namespace && (
        <Pill
          size="md"
          withRemoveButton
          onRemove={() => onChange({ namespace: "" })}
          removeButtonProps={clearButton("Show every namespace")}
        >
          Namespace: {namespace}
        </Pill>
      )}
      <TextInput
        ref={searchBox}
        type="search"
        size="xs"
        w={240}
        flex="1 1 auto"
        aria-label="Search jobs"
        placeholder="Search jobs"
        leftSection={<IconSearch size={14} />}
        defaultValue={search}
        onChange={(event) => onSearch(event.currentTarget.value)}
      />
      <Select
        size="xs"
        w={130}
        flex="1 1 auto"
        aria-label="Phase"
        placeholder="Any phase"
        data={Object.keys(PHASE_COLORS)}
        value={phase ?? null}
        onChange={(value) => onChange({ phase: value ?? "" })}
        clearable
        clearButtonProps={clearButton("Show every phase")}
      />
      <Select
        size="xs"
        w={170}
        flex="1 1 auto"
        aria-label="Queue"
        placeholder="Any queue"
        data={queue && !queues.includes(queue) ? [queue, ...queues] : queues}
        value={queue ?? null}
        onChange={(value) => onChange({ queue: value ?? "" })}
        searchable
        limit={50}
        nothingFoundMessage="No such queue"
        clearable
        clearButtonProps={clearButton("Show every queue")}
      />
    </Group>
  );
}
