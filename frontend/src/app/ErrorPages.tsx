import { Button } from "@mantine/core";
import { IconAlertTriangle, IconMapOff } from "@tabler/icons-react";
import { Link, useRouteError } from "react-router";

import { EmptyState } from "@/components/EmptyState";
import { Page } from "@/components/Page";

export function NotFoundPage() {
  const home = (
    <Button component={Link} to="/" variant="default" size="xs">
      Go to the overview
    </Button>
  );
  return (
    <Page title="Page not found">
      <EmptyState icon={IconMapOff} title="There is nothing at this address" action={home} />
    </Page>
  );
}

export function CrashPage() {
  const error = useRouteError();
  const reload = (
    <Button variant="default" size="xs" onClick={() => location.reload()}>
      Reload
    </Button>
  );
  return (
    <EmptyState icon={IconAlertTriangle} color="red" title="This page could not be shown" action={reload}>
      {String(error)}
    </EmptyState>
  );
}
