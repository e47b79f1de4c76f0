import { Button, Group } from "@mantine/core";
import { Link, useParams } from "react-router";

import { useRights } from "@/api/me";
import { useViewAs } from "@/api/viewing";
import { Page } from "@/components/Page";
import { useQueueIds } from "@/features/queues/api";
import { TenantDetails } from "@/features/tenants/TenantDetails";
import { TenantList } from "@/features/tenants/TenantList";
import { jobsUrl } from "@/lib/urls";

export function TenantsPage() {
  return (
    <Page title="Tenants" lead="A tenant is a team: it owns namespaces and is granted queues.">
      <TenantList queues={useQueueIds()} />
    </Page>
  );
}

export function TenantPage() {
  const { name = "" } = useParams();
  const { admin } = useRights();
  const viewAs = useViewAs();
  return (
    <Page
      title={name}
      trail={[["Tenants", "/tenants"]]}
      actions={
        <Group gap="xs">
          <Button component={Link} to={jobsUrl({ tenant: name })} variant="default" size="xs">
            Its jobs
          </Button>
          <Button
            component={Link}
            to={`/reports?${new URLSearchParams({ tenant: name, by: "submitter" })}`}
            variant="default"
            size="xs"
          >
            Its use
          </Button>
          {admin && (
            <Button variant="default" size="xs" onClick={() => viewAs.mutate({ tenant: name })}>
              View as this tenant
            </Button>
          )}
        </Group>
      }
    >
      <TenantDetails key={name} name={name} queues={useQueueIds()} />
    </Page>
  );
}
