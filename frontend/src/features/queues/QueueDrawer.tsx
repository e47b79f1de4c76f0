import { Alert, Anchor, Divider, SimpleGrid, Stack, Text, Title } from "@mantine/core";
import { IconAlertTriangle } from "@tabler/icons-react";
import { Link } from "react-router";

import type { Quota } from "@/api/types";
import { DetailsDrawer } from "@/components/DetailsDrawer";
import { Facts } from "@/components/Facts";
import { formatAmount, resourceLabel, type Resources } from "@/lib/resources";
import { jobsUrl } from "@/lib/urls";

import { FigureLabel, QuotaBar } from "./QuotaBar";
import { StateBadge } from "./StateBadge";
import { FIGURES, resourcesOf, type Usage, usageOf } from "./usage";

interface Props {
  quota: Quota | undefined;
  capacity: Resources | null;
  onOpen: (id: string | null) => void;
}

export function QueueDrawer({ quota, capacity, onOpen }: Props) {
  return (
    <DetailsDrawer
      opened={!!quota}
      onClose={() => onOpen(null)}
      title={quota?.id ?? ""}
      badge={quota && <StateBadge state={quota.state} />}
    >
      {quota && (
        <Stack gap="lg">
          {quota.problem && (
            <Alert color="red" icon={<IconAlertTriangle />}>
              {quota.problem}
            </Alert>
          )}
          <Facts
            facts={{
              Kind: quota.kind,
              Parent: quota.parent && (
                <Anchor component="button" inherit onClick={() => onOpen(quota.parent)}>
                  {quota.parent}
                </Anchor>
              ),
              "Scheduling policy": quota.policy === "" ? "Global configuration" : quota.policy,
              Weight: quota.weight,
              Priority: quota.priority,
              Jobs: (
                <Anchor component={Link} inherit to={jobsUrl({ queue: quota.id })}>
                  {quota.runningJobs} running, {quota.waitingJobs} waiting
                </Anchor>
              ),
            }}
          />
          {resourcesOf([quota]).map((resource) => (
            <ResourceUsage key={resource} resource={resource} usage={usageOf(quota, resource, capacity)} />
          ))}
        </Stack>
      )}
    </DetailsDrawer>
  );
}

function ResourceUsage({ resource, usage }: { resource: string; usage: Usage }) {
  return (
    <Stack gap={6}>
      <Divider mb="xs" />
      <Title order={3}>{resourceLabel(resource)}</Title>
      <QuotaBar usage={usage} resource={resource} />
      <SimpleGrid cols={{ base: 4, sm: 7 }} spacing={4} verticalSpacing="xs">
        {FIGURES.map((figure) => (
          <div key={figure}>
            <FigureLabel figure={figure} />
            <Text size="sm" fw={500}>
              {usage[figure] === null ? "–" : formatAmount(resource, usage[figure])}
            </Text>
          </div>
        ))}
      </SimpleGrid>
    </Stack>
  );
}
