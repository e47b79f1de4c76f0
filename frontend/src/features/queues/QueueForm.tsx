import { Checkbox, Divider, Select, SimpleGrid, Stack, TagsInput, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { ApiError, type FieldError } from "@/api/client";
import { overviewQuery, useFeatures } from "@/api/features";
import { GLOBAL_POLICY, policyLabel, usePolicies } from "@/api/queueTree";
import { ErrorAlert } from "@/components/ErrorAlert";

import { useQuotas } from "./api";
import { useRoom } from "./changes";
import classes from "./Dialog.module.css";
import { type Fields, parentId, parentReference, type Path, valueAt } from "./draft";
import { possibleParents, useEditing } from "./editing";
import { isQuotaField, QuotaFields } from "./QuotaFields";
import { resourcesOf, unpromised } from "./usage";

const JOB_LIMITS = {
  maxRunningJobs: "Running jobs",
  maxQueuedJobs: "Waiting jobs",
  maxRunningJobsPerSubmitter: "Running jobs per submitter",
  maxQueuedJobsPerSubmitter: "Waiting jobs per submitter",
};
const WHOLE_CLUSTER = "/";
const OWN_FIELD =
  /^(metadata\.name|spec\.(parent|weight|priority|schedulingPolicy|allowedNamespaces(\[\d+])?|limits\.\w+))$/;

export interface Identity {
  name: string;
  namespace: string;
}

interface Props {
  identity: Identity;
  spec: Fields;
  errors: FieldError[];
  focus: "name" | "parent" | "quota";
  /** Only a new queue has it. */
  onIdentity?: (identity: Identity) => void;
  onEdit: (path: Path, value: unknown) => void;
}

export function QueueForm({ identity, spec, errors, focus, onIdentity, onEdit }: Props) {
  const { name, namespace } = identity;
  const features = useFeatures();
  const outlines = useEditing()?.outlines;
  const quotas = useQuotas().data;
  const capacity = useQuery(overviewQuery).data?.capacity;
  const policies = usePolicies().data ?? [];
  const [hadLimits] = useState(!!spec.limits);

  const id = `${namespace && `${namespace}/`}${onIdentity ? "" : name}`;
  const isRoot = id === "root";
  const parent = parentId(spec.parent, namespace);
  const above = outlines?.get(parent);
  const parents = [...possibleParents(id, outlines ?? new Map(), quotas ?? []).add(parent)].sort();
  const room = useRoom(isRoot ? "root" : parent, id);
  const owners = [
    ...(above?.actions.includes("addQueue") ? [{ value: WHOLE_CLUSTER, label: "The cluster (Queue)" }] : []),
    ...(above?.namespaces ?? []).map((each) => ({ value: each, label: `${each} (NamespaceQueue)` })),
  ];

  const errorAt = (field: string) =>
    errors
      .filter((error) => error.field.replace(/\[\d+]$/, "") === field)
      .map((error) => error.message)
      .join("; ");
  const text = (...path: string[]) => ({
    value: String(valueAt(spec, path) ?? ""),
    error: errorAt(`spec.${path.join(".")}`),
    autoComplete: "off",
    onChange: ({ currentTarget: { value } }: { currentTarget: HTMLInputElement }) =>
      onEdit(path, /^-?\d{1,15}$/.test(value) && path.at(-1) !== "maxRunTime" ? Number(value) : value),
  });
  const elsewhere = errors.filter(({ field }) => !OWN_FIELD.test(field) && !isQuotaField(field));

  function belongTo(owner: string) {
    const next = owner === WHOLE_CLUSTER ? "" : owner;
    onIdentity?.({ name, namespace: next });
    onEdit(["parent"], parentReference(parent, next));
    for (const onlyOfQueues of ["weight", "allowedNamespaces"]) onEdit([onlyOfQueues], undefined);
  }

  return (
    <Stack>
      {elsewhere.length > 0 && <ErrorAlert error={new ApiError("", 400, elsewhere)} />}
      {!isRoot && (
        <>
          <SimpleGrid cols={{ base: 1, xs: onIdentity && owners.length > 1 ? 3 : onIdentity ? 2 : 1 }}>
            {onIdentity && (
              <TextInput
                label="Name"
                autoComplete="off"
                autoFocus={focus === "name"}
                value={name}
                error={errorAt("metadata.name")}
                onChange={(event) => onIdentity({ namespace, name: event.currentTarget.value.trim() })}
              />
            )}
            <Select
              label="Parent"
              searchable
              limit={100}
              allowDeselect={false}
              selectFirstOptionOnChange
              nothingFoundMessage="No queue of that name can be its parent"
              autoFocus={focus === "parent"}
              openOnFocus={false}
              onFocus={(event) => event.currentTarget.select()}
              data={parents}
              value={parent}
              error={errorAt("spec.parent")}
              onChange={(chosen) => chosen && onEdit(["parent"], parentReference(chosen, namespace))}
            />
            {onIdentity && owners.length > 1 && (
              <Select
                label="Belongs to"
                allowDeselect={false}
                data={owners}
                value={namespace || WHOLE_CLUSTER}
                onChange={(owner) => owner && belongTo(owner)}
              />
            )}
          </SimpleGrid>
          <Divider />
          <QuotaFields
            {...{ spec, room, errors, onEdit }}
            unpromised={
              parent === "root" && !isRoot && capacity && quotas
                ? unpromised(capacity, quotas, id)
                : undefined
            }
            strict={!namespace}
            known={resourcesOf(quotas ?? [], capacity ?? {})}
            autoFocus={focus === "quota"}
          />
          <Divider />
        </>
      )}
      <SimpleGrid cols={{ base: 1, xs: 3 }}>
        {!namespace && (
          <TextInput label="Weight" description="Share of what is left" placeholder="1" {...text("weight")} />
        )}
        <TextInput
          label="Priority"
          description="Higher is served first"
          placeholder="0"
          {...text("priority")}
        />
        {features.policies && (
          <Select
            label="Scheduling policy"
            description="Queues below inherit it"
            placeholder={`Inherited: ${above && above.policy !== GLOBAL_POLICY ? above.policy : "global"}`}
            clearable
            clearButtonProps={{ "aria-label": "Inherit the policy" }}
            data={policies.map((policy) => ({ value: policy.name, label: policyLabel(policy.name) }))}
            value={(spec.schedulingPolicy as string | undefined) ?? null}
            error={errorAt("spec.schedulingPolicy")}
            onChange={(policy) => onEdit(["schedulingPolicy"], policy ?? undefined)}
          />
        )}
      </SimpleGrid>
      {!namespace && !isRoot && features.namespaceQueues && (
        <TagsInput
          label="Namespaces that may divide it"
          description="Their tenants’ managers can add sub-queues of their own"
          splitChars={[",", " "]}
          value={(spec.allowedNamespaces as string[] | undefined) ?? []}
          error={errorAt("spec.allowedNamespaces")}
          onChange={(namespaces) => onEdit(["allowedNamespaces"], namespaces)}
        />
      )}
      <Checkbox
        label="Other queues may take back what it has borrowed"
        checked={spec.reclaimable !== false}
        onChange={(event) => onEdit(["reclaimable"], event.currentTarget.checked)}
      />
      {features.queueLimits && (
        <>
          <Checkbox
            label="Strictly in order: a job that cannot start holds up those behind it"
            checked={spec.dequeueStrategy === "fifo"}
            onChange={(event) =>
              onEdit(["dequeueStrategy"], event.currentTarget.checked ? "fifo" : "traverse")
            }
          />
          <details className={classes.more} open={hadLimits}>
            <summary>Limits on jobs</summary>
            <SimpleGrid cols={{ base: 1, xs: 2 }} verticalSpacing="xs">
              {Object.entries(JOB_LIMITS).map(([key, label]) => (
                <TextInput key={key} label={label} placeholder="No limit" {...text("limits", key)} />
              ))}
              <TextInput label="Run time" placeholder="Such as 12h" {...text("limits", "maxRunTime")} />
            </SimpleGrid>
          </details>
        </>
      )}
    </Stack>
  );
}
