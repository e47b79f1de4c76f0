import { Autocomplete, Text, TextInput } from "@mantine/core";
import { IconPlus } from "@tabler/icons-react";
import { Fragment, useId, useState } from "react";

import type { FieldError } from "@/api/client";
import { useFeatures } from "@/api/features";
import {
  CPU,
  formatAmount,
  GPU,
  isGpuModel,
  MEMORY,
  resourceLabel,
  resourceNames,
  type Resources,
} from "@/lib/resources";

import type { Room } from "./changes";
import classes from "./Dialog.module.css";
import { type Fields, type Path, valueAt } from "./draft";
import type { Unpromised } from "./usage";

const COLUMNS = [
  { key: "guarantee", path: ["guarantee", "resource"], label: "Guarantee", hint: "Kept free, even if idle" },
  { key: "deserved", path: ["deserved"], label: "Deserved", hint: "Lent out, and taken back" },
  { key: "capability", path: ["capability"], label: "Limit", hint: "Its capability: never passed" },
] as const;

const EXAMPLES: Record<string, string> = { [GPU]: "8", [CPU]: "500m", [MEMORY]: "64 GiB" };

export const isQuotaField = (field: string) =>
  /^spec\.(guarantee\.resource|deserved|capability)\[/.test(field);

interface Props {
  spec: Fields;
  room: Room | undefined;
  /** Directly under root, which limits nothing, the cluster is the measure. */
  unpromised: Unpromised | undefined;
  /** Whether the parent must state a resource before it can be promised to this queue. */
  strict: boolean;
  known: string[];
  errors: FieldError[];
  autoFocus: boolean;
  onEdit: (path: Path, value: unknown) => void;
}

export function QuotaFields({ spec, room, unpromised, strict, known, errors, autoFocus, onEdit }: Props) {
  const stated = COLUMNS.map(({ path }) => valueAt(spec, path) as Resources | undefined);
  const [added, setAdded] = useState(() => stated.flatMap((list) => Object.keys(list ?? {})));
  const [typed, setTyped] = useState("");
  const id = useId();
  const byModel = useFeatures().queueLimits;
  const usual = { [GPU]: 0, [CPU]: 0, [MEMORY]: 0 };
  const faulted = errors.flatMap(({ field }) => (isQuotaField(field) ? field.replace(/^.*?\[|]$/g, "") : []));
  const shown = [
    ...new Set([...resourceNames([usual, ...stated, room?.deserved, asList(added)]), ...added, ...faulted]),
  ];

  function add(resource: string) {
    if (resource.trim()) setAdded([...added, resource.trim()]);
    queueMicrotask(() => setTyped(""));
  }

  function left(column: (typeof COLUMNS)[number]["key"], resource: string) {
    const amount = room?.[column][resource];
    if (column === "capability")
      return amount === undefined ? "" : `At most ${formatAmount(resource, amount)}`;
    const spare = unpromised?.[column][resource];
    if (spare !== undefined) return `Cluster has ${formatAmount(resource, spare)} left`;
    if (amount === undefined) return room && strict ? "Parent has none" : "";
    return `Parent has ${formatAmount(resource, amount)} left`;
  }

  return (
    <div className={classes.quota} role="group" aria-label="Quota">
      <span className={classes.corner} />
      {COLUMNS.map(({ label, hint }) => (
        <div key={label}>
          <Text size="sm" fw={500}>
            {label}
          </Text>
          <Text size="xs" c="dimmed">
            {hint}
          </Text>
        </div>
      ))}
      {shown.map((resource, row) => {
        const faults = COLUMNS.map(({ path }) =>
          errors.filter(({ field }) => field === `spec.${path.join(".")}[${resource}]`),
        );
        return (
          <Fragment key={resource}>
            <div className={classes.resource} title={resource}>
              {resourceLabel(resource)}
            </div>
            {COLUMNS.map(({ key, path, label }, column) => (
              <TextInput
                key={key}
                aria-label={`${resourceLabel(resource)} ${label.toLowerCase()}`}
                aria-errormessage={faults[column]?.length ? `${id}-${row}` : undefined}
                title={`Such as ${EXAMPLES[resource] ?? "8"}`}
                placeholder={key === "capability" ? "No limit" : "None"}
                autoComplete="off"
                autoFocus={autoFocus && row === 0 && key === "deserved"}
                description={left(key, resource)}
                inputWrapperOrder={["input", "description"]}
                error={!!faults[column]?.length}
                value={String(valueAt(spec, [...path, resource]) ?? "")}
                onChange={(event) => onEdit([...path, resource], event.currentTarget.value.trimStart())}
              />
            ))}
            {faults.flat().length > 0 && (
              <div id={`${id}-${row}`} className={classes.fault} role="alert">
                {faults.flat().map(({ message }, index) => (
                  <div key={index}>{inFormWords(message, resource)}</div>
                ))}
              </div>
            )}
          </Fragment>
        );
      })}
      <Autocomplete
        size="xs"
        maw={300}
        style={{ gridColumn: "1 / -1" }}
        aria-label="Add a resource"
        placeholder={byModel ? "Add a GPU model or another resource" : "Add a resource"}
        leftSection={<IconPlus size={14} />}
        data={known.filter((resource) => !shown.includes(resource) && (byModel || !isGpuModel(resource)))}
        value={typed}
        onChange={setTyped}
        onOptionSubmit={add}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.currentTarget.getAttribute("aria-activedescendant")) return;
          event.preventDefault();
          add(typed);
        }}
      />
    </div>
  );
}

const asList = (names: string[]): Resources => Object.fromEntries(names.map((name) => [name, 0]));

/** Admission words some refusals as upstream does, in the manifest's terms. */
const inFormWords = (message: string, resource: string) =>
  message.replaceAll(`[${resource}]=`, " ").replace("must be <= capability", "exceeds the limit");
