import {
  Anchor,
  Button,
  Checkbox,
  FileInput,
  Group,
  NativeSelect,
  NumberInput,
  Radio,
  SimpleGrid,
  Stack,
  Text,
  TextInput,
} from "@mantine/core";
import { useForm, type UseFormReturnType } from "@mantine/form";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";

import { ErrorAlert } from "@/components/ErrorAlert";
import { Loaded } from "@/components/Loaded";
import { Panel } from "@/components/Panel";
import { YamlEditor } from "@/components/YamlEditor";
import { fromLocalInput, toLocalInput } from "@/lib/localInput";

import { jobsCsvUrl, runUrl, type Settings, startRun, useChoices } from "./api";

const DAY_MS = 86_400_000;
const OWN = "my-configuration";
const EXAMPLE = `actions: enqueue, allocate, backfill
tiers:
  - plugins: [name: priority, name: gang]
  - plugins: [name: predicates, name: proportion, name: binpack]
`;

function initial() {
  const tomorrow = new Date().setHours(24, 0, 0, 0);
  return {
    name: "",
    source: "history",
    start: toLocalInput(tomorrow - 7 * DAY_MS),
    end: toLocalInput(tomorrow),
    files: [] as File[],
    dateOrder: "" as "" | NonNullable<Settings["dateOrder"]>,
    cluster: "present",
    nodes: { count: 20, gpus: 8, cpu: "128", memory: "1Ti" },
    configurations: ["current", "volcano"],
    text: EXAMPLE,
  };
}

type Values = ReturnType<typeof initial>;
type Props = { form: UseFormReturnType<Values> };

const periodOf = ({ start, end }: Values) => ({ start: fromLocalInput(start), end: fromLocalInput(end) });

function start(values: Values) {
  const uploads = values.source === "files";
  const settings: Settings = {
    name: values.name,
    history: uploads ? null : periodOf(values),
    dateOrder: (uploads && values.dateOrder) || null,
    nodes: values.cluster === "described" ? values.nodes : null,
    configurations: values.configurations.map((name) => ({ name, text: name === OWN ? values.text : null })),
  };
  return startRun(settings, uploads ? values.files : []);
}

export function NewSimulation() {
  const [initialValues] = useState(initial);
  const form = useForm({
    initialValues,
    validate: {
      files: (files, { source }) => (source === "files" && files.length === 0 ? "Choose a file." : null),
      configurations: (names) => (names.length === 0 ? "Choose at least one." : null),
    },
  });
  const navigate = useNavigate();
  const { mutate, error, isPending } = useMutation({
    mutationFn: start,
    onSuccess: ({ id }) => navigate(runUrl(id)),
  });
  return (
    <Panel title="New simulation" hint="It runs apart from the scheduler, and changes nothing.">
      <form onSubmit={form.onSubmit((values) => mutate(values))}>
        <Stack px="md" pb="md">
          <SimpleGrid cols={{ base: 1, sm: 2 }} spacing="xl">
            <Jobs form={form} />
            <Nodes form={form} />
          </SimpleGrid>
          <Configurations form={form} />
          {form.values.configurations.includes(OWN) && (
            <YamlEditor
              label="Your configuration"
              value={form.values.text}
              onChange={(text) => form.setFieldValue("text", text)}
            />
          )}
          <ErrorAlert error={error} />
          <Group align="end" gap="xs">
            <TextInput label="Name" placeholder="Optional" maxLength={100} {...form.getInputProps("name")} />
            <Button type="submit" loading={isPending}>
              Run simulation
            </Button>
          </Group>
        </Stack>
      </form>
    </Panel>
  );
}

function Jobs({ form }: Props) {
  return (
    <Stack gap="sm">
      <Radio.Group label="Jobs" {...form.getInputProps("source")}>
        <Stack gap="xs" mt={6}>
          <Radio value="history" label="This cluster’s history" />
          <Radio value="files" label="A CSV of jobs, or the Alibaba or Helios trace" />
        </Stack>
      </Radio.Group>
      {form.values.source === "history" ? (
        <>
          <SimpleGrid cols={{ base: 1, lg: 2 }} spacing="sm">
            <TextInput
              type="datetime-local"
              label="Submitted from"
              required
              {...form.getInputProps("start")}
            />
            <TextInput type="datetime-local" label="Until" required {...form.getInputProps("end")} />
          </SimpleGrid>
          <Anchor size="xs" href={jobsCsvUrl(periodOf(form.values))} download>
            Download these jobs as CSV
          </Anchor>
        </>
      ) : (
        <>
          <FileInput
            label="Files"
            description="A CSV has the columns submitted, duration and gpus, and may have pods, cpu, memory, queue, priority and estimate. For a trace, choose its jobs and its nodes together."
            placeholder="Choose one or two files"
            accept=".csv,.tsv,.txt"
            multiple
            {...form.getInputProps("files")}
          />
          <NativeSelect
            label="Dates such as 01/02/2027"
            data={[
              { value: "", label: "Stop if they can be read either way" },
              { value: "day-first", label: "Have the day first" },
              { value: "month-first", label: "Have the month first" },
            ]}
            {...form.getInputProps("dateOrder")}
          />
        </>
      )}
    </Stack>
  );
}

function Nodes({ form }: Props) {
  const whole = { allowDecimal: false, allowNegative: false, hideControls: true, required: true };
  return (
    <Stack gap="sm">
      <Radio.Group label="Nodes" {...form.getInputProps("cluster")}>
        <Stack gap="xs" mt={6}>
          <Radio value="present" label="The present ones, or the trace’s own" />
          <Radio value="described" label="Equal nodes that I describe" />
        </Stack>
      </Radio.Group>
      {form.values.cluster === "described" && (
        <SimpleGrid cols={2} spacing="sm">
          <NumberInput label="How many" {...whole} {...form.getInputProps("nodes.count")} />
          <NumberInput label="GPUs of each" {...whole} {...form.getInputProps("nodes.gpus")} />
          <TextInput label="CPU of each" required {...form.getInputProps("nodes.cpu")} />
          <TextInput label="Memory of each" required {...form.getInputProps("nodes.memory")} />
        </SimpleGrid>
      )}
      <Text size="xs" c="dimmed">
        {form.values.cluster === "described" && form.values.source === "files"
          ? "Every queue has a weight of 1 and no quota."
          : "Queues have their present quotas, unless a trace brings its own."}
      </Text>
    </Stack>
  );
}

function Configurations({ form }: Props) {
  return (
    <Loaded query={useChoices()} what="the configurations">
      {({ results }) => (
        <Checkbox.Group label="Configurations to compare" {...form.getInputProps("configurations")}>
          <SimpleGrid cols={{ base: 1, sm: 2, lg: 3 }} verticalSpacing={8} my={6}>
            {[...results, { name: OWN, description: "YAML that I type in, in place of the current one" }].map(
              ({ name, description }) => (
                <Checkbox key={name} value={name} label={name} description={description} />
              ),
            )}
          </SimpleGrid>
        </Checkbox.Group>
      )}
    </Loaded>
  );
}
