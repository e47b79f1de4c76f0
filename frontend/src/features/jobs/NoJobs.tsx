import { Button, Code } from "@mantine/core";
import { IconStack2 } from "@tabler/icons-react";

import { EmptyState } from "@/components/EmptyState";
import { API_DOCS_URL } from "@/lib/urls";

export function NoJobs() {
  const docs = (
    <Button component="a" href={API_DOCS_URL} variant="default" size="xs">
      Open the API reference
    </Button>
  );
  return (
    <EmptyState icon={IconStack2} title="No jobs yet" action={docs}>
      Post a Volcano Job to <Code>/api/v1/namespaces/NAMESPACE/jobs/</Code> and it appears here at once.
    </EmptyState>
  );
}
