import { Stack, Text, ThemeIcon } from "@mantine/core";
import type { Icon } from "@tabler/icons-react";
import type { ReactNode } from "react";

interface Props {
  icon: Icon;
  title: string;
  color?: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function EmptyState({ icon: Symbol, title, color = "gray", action, children }: Props) {
  return (
    <Stack align="center" gap={6} px="md" py={36} ta="center">
      <ThemeIcon variant="light" color={color} size={44} radius="xl" mb={4}>
        <Symbol size={22} stroke={1.6} aria-hidden />
      </ThemeIcon>
      <Text fw={600} size="sm">
        {title}
      </Text>
      <Text c="dimmed" size="sm" maw={440} mb={4}>
        {children}
      </Text>
      {action}
    </Stack>
  );
}
