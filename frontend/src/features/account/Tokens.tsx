import { Code, NumberInput, Table, TextInput, VisuallyHidden } from "@mantine/core";
import { useForm } from "@mantine/form";
import { IconKey } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";

import { ConfirmButton } from "@/components/ConfirmButton";
import { useMe } from "@/api/me";
import { DialogButton } from "@/components/DialogButton";
import { DialogForm } from "@/components/DialogForm";
import { EmptyState } from "@/components/EmptyState";
import { Loaded } from "@/components/Loaded";
import { Panel } from "@/components/Panel";
import { ShowMore } from "@/components/ShowMore";
import { ShownOnce } from "@/components/ShownOnce";
import { Ago } from "@/components/Time";
import { formatTime } from "@/lib/time";

import { createToken, revokeToken, useTokens } from "./api";

const date = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export function Tokens() {
  const tokens = useTokens();
  const viewing = useMe().data?.viewingAs;
  const create = !viewing && (
    <DialogButton adds label="New token">
      {(close) => <NewToken onDone={close} />}
    </DialogButton>
  );
  return (
    <Panel title="API tokens" hint="A token may do all that you may." actions={create}>
      <Loaded query={tokens} what="your tokens" rows={2}>
        {(rows) =>
          rows.length === 0 ? (
            <EmptyState icon={IconKey} title="No tokens">
              The command line, the Python client and scripts need one.
            </EmptyState>
          ) : (
            <Table aria-label="Tokens">
              <Table.Thead>
                <Table.Tr>
                  <Table.Th>Name</Table.Th>
                  <Table.Th visibleFrom="sm">Begins with</Table.Th>
                  <Table.Th visibleFrom="sm">Created</Table.Th>
                  <Table.Th>Expires</Table.Th>
                  <Table.Th w={90}>
                    <VisuallyHidden>Actions</VisuallyHidden>
                  </Table.Th>
                </Table.Tr>
              </Table.Thead>
              <Table.Tbody>
                {rows.map(({ id, name, createdAt, expiresAt }) => (
                  <Table.Tr key={id}>
                    <Table.Td style={{ overflowWrap: "anywhere" }} c={name ? undefined : "dimmed"}>
                      {name || "Unnamed"}
                    </Table.Td>
                    <Table.Td visibleFrom="sm">
                      <Code>{id}</Code>
                    </Table.Td>
                    <Table.Td visibleFrom="sm" c="dimmed">
                      <Ago time={createdAt} />
                    </Table.Td>
                    <Table.Td title={formatTime(expiresAt)}>{date.format(new Date(expiresAt))}</Table.Td>
                    <Table.Td align="right">
                      <ConfirmButton
                        aria-label={`Revoke ${name || id}`}
                        question={`Revoke ${name || "this token"}?`}
                        consequence="Whatever uses it stops working at once."
                        confirm="Revoke token"
                        action={() => revokeToken(id)}
                      >
                        Revoke
                      </ConfirmButton>
                    </Table.Td>
                  </Table.Tr>
                ))}
              </Table.Tbody>
            </Table>
          )
        }
      </Loaded>
      <ShowMore list={tokens} />
    </Panel>
  );
}

function NewToken({ onDone }: { onDone: () => void }) {
  const form = useForm({ initialValues: { name: "", days: 90 } });
  const create = useMutation({
    mutationFn: ({ name, days }: typeof form.values) => createToken(name, days),
    gcTime: 0,
  });
  if (create.data) {
    return (
      <ShownOnce label="Token" secret={create.data.token} onDone={onDone}>
        Copy it now: it is stored hashed, and cannot be shown again.
      </ShownOnce>
    );
  }
  return (
    <DialogForm
      submit="Create token"
      sending={create}
      onSubmit={() => create.mutate(form.values)}
      onCancel={onDone}
    >
      <TextInput label="Name" description="What it is for." data-autofocus {...form.getInputProps("name")} />
      <NumberInput
        label="Days until it expires"
        required
        hideControls
        allowDecimal={false}
        {...form.getInputProps("days")}
      />
    </DialogForm>
  );
}
