import { Alert, Box, Button, Group } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconAlertTriangle } from "@tabler/icons-react";
import { useNavigate } from "react-router";

import { changingAccess } from "@/api/access";
import { useMe } from "@/api/me";
import { ConfirmButton } from "@/components/ConfirmButton";
import { DetailsDrawer } from "@/components/DetailsDrawer";
import { Facts } from "@/components/Facts";
import { Loaded } from "@/components/Loaded";
import { Names } from "@/components/Names";
import { Panel } from "@/components/Panel";
import { notifyDone } from "@/lib/notify";
import { counted } from "@/lib/words";

import { deleteTenant, type Tenant, useTenant } from "./api";
import { gapsOf } from "./gaps";
import { Members } from "./Members";
import { TenantForm } from "./TenantForm";

export function TenantDetails({ name, queues }: { name: string; queues: string[] }) {
  return (
    <Loaded query={useTenant(name)} what="the tenant">
      {(tenant) => (
        <>
          {!tenant.mirrored && (
            <Alert color="yellow" icon={<IconAlertTriangle size={18} />} title="Not in the cluster yet">
              These grants hold here, but not yet for kubectl, CronJobs and flows. They are sent again until
              the cluster takes them; the server’s log says why it has not.
            </Alert>
          )}
          <Gaps tenant={tenant} queues={queues} />
          <Grants tenant={tenant} queues={queues} />
          <Members tenant={name} />
        </>
      )}
    </Loaded>
  );
}

function Gaps({ tenant, queues }: { tenant: Tenant; queues: string[] }) {
  const gaps = gapsOf(tenant, queues);
  return (
    gaps.length > 0 && (
      <Alert color="yellow" icon={<IconAlertTriangle size={18} />} title="Its grants are incomplete">
        {gaps.join(" ")}
      </Alert>
    )
  );
}

function Grants({ tenant, queues }: { tenant: Tenant; queues: string[] }) {
  const { name, historyDays, groups = [] } = tenant;
  const [editing, form] = useDisclosure();
  const navigate = useNavigate();

  async function remove() {
    await deleteTenant(name);
    notifyDone(`Deleted the tenant ${name}.`);
    await changingAccess(Promise.resolve(navigate("/tenants")));
  }

  const actions = useMe().data?.admin && (
    <Group gap="xs">
      <Button variant="default" size="xs" onClick={form.open}>
        Edit
      </Button>
      <ConfirmButton
        question={`Delete the tenant ${name}?`}
        consequence="Its members lose their access. Its namespaces, queues and jobs stay, and what kubectl may do in those namespaces is no longer limited to its grants."
        confirm="Delete tenant"
        action={remove}
      >
        Delete
      </ConfirmButton>
    </Group>
  );
  return (
    <Panel title="Grants" actions={actions}>
      <Box px="md" pb="md">
        <Facts
          facts={{
            Namespaces: <Names names={tenant.namespaces} />,
            "Granted queues": <Names names={tenant.queues} />,
            "Pod security": tenant.privileged ? "Privileged" : "Baseline",
            "Linux capabilities": <Names names={tenant.capabilities} />,
            "Priority classes": <Names names={tenant.priorityClasses} />,
            "Service accounts": (
              <Names names={[...new Set(["default", ...(tenant.serviceAccounts ?? [])])]} />
            ),
            "Job history": historyDays == null ? "" : counted(historyDays, "day"),
            Groups: groups.length > 0 && (
              <Names names={groups.map(({ group, role }) => `${group}: ${role}`)} />
            ),
          }}
        />
      </Box>
      <DetailsDrawer opened={editing} onClose={form.close} title={`Edit ${name}`}>
        <TenantForm tenant={tenant} queues={queues} onCancel={form.close} onSaved={form.close} />
      </DetailsDrawer>
    </Panel>
  );
}
