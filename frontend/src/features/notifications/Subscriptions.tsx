import { Badge, Group, Text } from "@mantine/core";
import { IconBell } from "@tabler/icons-react";

import { useRights } from "@/api/me";
import { ConfirmButton } from "@/components/ConfirmButton";
import { DialogButton } from "@/components/DialogButton";
import { EmptyState } from "@/components/EmptyState";
import { Loaded } from "@/components/Loaded";
import { Panel } from "@/components/Panel";
import { Ago } from "@/components/Time";

import { EVENTS, type Subscription, unsubscribe, useEmailOptions, useSubscriptions, useTargets } from "./api";
import { Row } from "./Row";
import { SubscriptionForm } from "./SubscriptionForm";

export function Subscriptions({ tenants }: { tenants: string[] }) {
  const email = useEmailOptions().data;
  const targets = useTargets().data?.results;
  const nowhere = email?.available === false && targets?.length === 0;
  const { admin } = useRights();
  const add = (
    <DialogButton
      adds
      label="New subscription"
      disabled={!email || !targets || nowhere || !(admin || tenants.length)}
    >
      {(close) => email && targets && <SubscriptionForm {...{ tenants, email, targets }} onClose={close} />}
    </DialogButton>
  );
  return (
    <Panel title="Your subscriptions" hint="What happens within a minute comes as one message." actions={add}>
      <Loaded query={useSubscriptions()} what="your subscriptions" rows={2}>
        {({ results }) =>
          results.length > 0 ? (
            results.map((subscription) => <One key={subscription.id} {...subscription} />)
          ) : (
            <EmptyState icon={IconBell} title="No subscriptions">
              {nowhere
                ? "There is nowhere to send to yet. An administrator can add a target, such as a chat room, or set up e-mail."
                : "Subscribe to hear when jobs start, end, fail or are evicted."}
            </EmptyState>
          )
        }
      </Loaded>
    </Panel>
  );
}

function One({ id, events, scope, tenant, target, email, waiting, sentAt, problem }: Subscription) {
  const title = `${scope === "own" ? "Your" : "All"} jobs in ${tenant ?? "every namespace"}, to ${target ?? email}`;
  const end = (
    <ConfirmButton
      question="End this subscription?"
      consequence={`${title}. What has not been sent yet is dropped.`}
      confirm="End subscription"
      action={() => unsubscribe(id)}
    >
      Unsubscribe
    </ConfirmButton>
  );
  return (
    <Row title={title} actions={end}>
      <Group gap={6} mt={4}>
        {events.map((event) => (
          <Badge key={event} color="gray">
            {EVENTS[event]}
          </Badge>
        ))}
        <Text c="dimmed" size="xs">
          {waiting > 0 && `${waiting} waiting. `}
          {sentAt && (
            <>
              Last sent <Ago time={sentAt} />.
            </>
          )}
        </Text>
      </Group>
      {problem && (
        <Text size="xs" mt={4} c="var(--mantine-color-red-light-color)">
          {problem}
        </Text>
      )}
    </Row>
  );
}
