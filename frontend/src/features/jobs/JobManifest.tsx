import { Box, Button, Code, CopyButton } from "@mantine/core";
import { stringify } from "yaml";

import type { Job } from "@/api/types";

export default function JobManifest({ job }: { job: Job }) {
  const manifest = { ...job, summary: undefined };
  // Kubernetes reads YAML 1.1, in which a bare `on` or `no` is not a string.
  const text = stringify(manifest, { version: "1.1", lineWidth: 0 });
  return (
    <Box pos="relative">
      <CopyButton value={text}>
        {({ copied, copy }) => (
          <Button variant="default" size="compact-xs" pos="absolute" top={8} right={8} onClick={copy}>
            {copied ? "Copied" : "Copy"}
          </Button>
        )}
      </CopyButton>
      <Code block p="sm" tabIndex={0}>
        {text}
      </Code>
    </Box>
  );
}
