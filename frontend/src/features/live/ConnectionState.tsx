import { Alert } from "@mantine/core";
import { IconPlugConnectedX } from "@tabler/icons-react";

import classes from "./ConnectionState.module.css";
import type { Connection } from "./connection";

const LABELS = { connecting: "Connecting", live: "Live", lost: "Reconnecting" };

export function ConnectionState({ connection }: { connection: Connection }) {
  return (
    <div role="status" aria-label="Connection" className={classes.state} data-connection={connection}>
      {LABELS[connection]}
    </div>
  );
}

export function ConnectionLost() {
  return (
    <Alert color="yellow" icon={<IconPlugConnectedX />} title="The live connection was lost" mb="md">
      What you see may be out of date. The page catches up as soon as the server answers again.
    </Alert>
  );
}
