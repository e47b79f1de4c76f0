import { Anchor, Button, Table, Text } from "@mantine/core";
import { IconSearch } from "@tabler/icons-react";
import { useState } from "react";

import { DetailsDrawer } from "@/components/DetailsDrawer";
import { EmptyState } from "@/components/EmptyState";
import { Loaded } from "@/components/Loaded";
import { Panel } from "@/components/Panel";
import { ShowMore } from "@/components/ShowMore";
import { formatTime } from "@/lib/time";
import { useUrlParams } from "@/lib/useUrlParam";

import { type Entry, type Filters, FILTERS, useAuditLog } from "./api";
import { AuditFilters } from "./AuditFilters";
import { EntryDetails, Outcome, subjectOf } from "./EntryDetails";

export function AuditLog() {
  const [params, change] = useUrlParams();
  const filters: Filters = Object.fromEntries(FILTERS.map((key) => [key, params.get(key) || undefined]));
  const log = useAuditLog(filters);
  const [chosen, choose] = useState<Entry>();
  const [clearings, setClearings] = useState(0);
  const filtered = Object.values(filters).some(Boolean);

  function clear() {
    change(Object.fromEntries(FILTERS.map((key) => [key, null])));
    setClearings(clearings + 1);
  }

  const actions = (
    <Button variant="default" size="xs" onClick={clear} disabled={!filtered}>
      Clear filters
    </Button>
  );
  return (
    <Panel title={filtered ? "Matching entries" : "All entries"} actions={actions}>
      <AuditFilters
        key={clearings}
        initial={clearings ? {} : filters}
        entries={log.data ?? []}
        onChange={change}
      />
      <Loaded query={log} what="the audit log" rows={8}>
        {(entries) =>
          entries.length === 0 ? (
            <EmptyState icon={IconSearch} title="No entry matches">
              Who, action, kind and namespace must match exactly.
            </EmptyState>
          ) : (
            <Entries entries={entries} onChoose={choose} />
          )
        }
      </Loaded>
      <ShowMore list={log} label="Show older" />
      <DetailsDrawer
        opened={!!chosen}
        onClose={() => choose(undefined)}
        title={chosen ? `${chosen.kind} ${subjectOf(chosen)}` : "Entry"}
        badge={chosen && <Outcome entry={chosen} />}
      >
        {chosen && <EntryDetails entry={chosen} />}
      </DetailsDrawer>
    </Panel>
  );
}

function Entries({ entries, onChoose }: { entries: Entry[]; onChoose: (entry: Entry) => void }) {
  return (
    <Table aria-label="Audit log" layout="fixed" style={{ overflowWrap: "anywhere" }}>
      <Table.Thead>
        <Table.Tr>
          <Table.Th w={215} visibleFrom="sm">
            When
          </Table.Th>
          <Table.Th w="20%" visibleFrom="sm">
            Who
          </Table.Th>
          <Table.Th>Change</Table.Th>
          <Table.Th w={104}>Outcome</Table.Th>
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {entries.map((entry) => (
          <Table.Tr key={entry.id}>
            <Table.Td c="dimmed" visibleFrom="sm">
              {entry.time && formatTime(entry.time)}
            </Table.Td>
            <Table.Td visibleFrom="sm">{entry.username}</Table.Td>
            <Table.Td>
              <Anchor component="button" size="sm" ta="left" c="inherit" onClick={() => onChoose(entry)}>
                {entry.action} {entry.kind}{" "}
                <Text span inherit fw={550} c="var(--mantine-color-anchor)">
                  {subjectOf(entry)}
                </Text>
              </Anchor>
              <Text hiddenFrom="sm" size="xs" c="dimmed">
                {entry.username} ·{" "}
                <span style={{ whiteSpace: "nowrap" }}>{entry.time && formatTime(entry.time)}</span>
              </Text>
            </Table.Td>
            <Table.Td>
              <Outcome entry={entry} />
            </Table.Td>
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}
