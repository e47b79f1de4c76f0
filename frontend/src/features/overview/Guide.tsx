import { Anchor, CloseButton, Text, ThemeIcon } from "@mantine/core";
import { useLocalStorage } from "@mantine/hooks";
import { type Icon, IconArrowBackUp, IconEye, IconHourglass } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

import { useSandbox } from "@/api/features";
import { useMe } from "@/api/me";
import { useTenantChoices } from "@/api/tenants";
import { useViewAs } from "@/api/viewing";
import { Panel } from "@/components/Panel";
import { Ago } from "@/components/Time";
import { jobUrl } from "@/lib/urls";
import { counted } from "@/lib/words";

import { type Highlight, useHighlights } from "./api";
import classes from "./Guide.module.css";

/** Three things for a newcomer to look at, in a sandbox that has its examples. */
export function Guide() {
  const [dismissed, dismiss] = useLocalStorage({
    key: "guide-dismissed",
    defaultValue: false,
    getInitialValueInEffect: false,
  });
  const admin = useMe().data?.admin;
  return useSandbox() && admin && !dismissed && <Stops onDismiss={() => dismiss(true)} />;
}

function Stops({ onDismiss }: { onDismiss: () => void }) {
  const { reclaimed, largestWaiting: waiting, examples } = useHighlights().data ?? {};
  const tenants = useTenantChoices();
  const viewAs = useViewAs();
  if (!examples) return null;
  const borrower = tenants.find(({ namespaces }) => namespaces?.includes(reclaimed?.namespace ?? ""));
  const tenant = (borrower ?? tenants[0])?.name;
  return (
    <Panel
      title="Three things to look at"
      hint="The nodes, the teams and their history are simulated. The scheduler is the real one."
      actions={<CloseButton aria-label="Dismiss this guide" onClick={onDismiss} />}
    >
      <div className={classes.stops}>
        <Stop
          icon={IconArrowBackUp}
          title="Borrowed GPUs are taken back"
          link={reclaimed && <JobLink job={reclaimed}>See what happened to it</JobLink>}
        >
          {reclaimed ? (
            <>
              {reclaimed.name} gave up {counted(reclaimed.gpus, "GPU")} <Ago time={reclaimed.time} />, because{" "}
              {reclaimed.queue} had more than its share.
            </>
          ) : (
            "One team is using another’s idle GPUs. They will be wanted back in a moment."
          )}
        </Stop>
        <Stop
          icon={IconHourglass}
          title="A large gang waits"
          link={waiting && <JobLink job={waiting}>See why it waits</JobLink>}
        >
          {waiting
            ? `${waiting.name} needs ${counted(waiting.gpus, "GPU")} at once, and starts whole or not at all.`
            : "Nothing waits just now. A job that is too large for the free GPUs is on its way."}
        </Stop>
        <Stop
          icon={IconEye}
          title="Each team sees only its own"
          link={
            tenant && (
              <Anchor component="button" size="sm" onClick={() => viewAs.mutate({ tenant })}>
                View as {tenant}
              </Anchor>
            )
          }
        >
          A tenant has its own jobs, queues and reports, and nothing of the others’.
        </Stop>
      </div>
    </Panel>
  );
}

function Stop(props: { icon: Icon; title: string; link: ReactNode; children: ReactNode }) {
  return (
    <div className={classes.stop}>
      <ThemeIcon variant="light" size={30} radius="md">
        <props.icon size={18} stroke={1.7} aria-hidden />
      </ThemeIcon>
      <h3>{props.title}</h3>
      <Text size="sm" c="dimmed">
        {props.children}
      </Text>
      {props.link}
    </div>
  );
}

function JobLink({ job, children }: { job: Highlight; children: string }) {
  return (
    <Anchor component={Link} to={jobUrl(job.namespace, job.name, job.uid)} size="sm">
      {children}
    </Anchor>
  );
}
