import { Stack, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";

export function Page({ title, lead, children }: { title: string; lead?: string; children: ReactNode }) {
  return (
    <Stack gap="md">
      <title>{`${title} · Volcano Web`}</title>
      <div>
        <Title order={1}>{title}</Title>
        {lead && (
          <Text c="dimmed" size="sm">
            {lead}
          </Text>
        )}
      </div>
      {children}
    </Stack>
  );
}
