import { Drawer, Group } from "@mantine/core";
import type { ReactNode } from "react";

interface Props {
  opened: boolean;
  onClose: () => void;
  title: string;
  badge?: ReactNode;
  children: ReactNode;
}

/** One object's details, over the list that it was chosen from. */
export function DetailsDrawer({ opened, onClose, title, badge, children }: Props) {
  return (
    <Drawer.Root opened={opened} onClose={onClose} position="right" size={640} padding="lg">
      <Drawer.Overlay backgroundOpacity={0.3} />
      <Drawer.Content>
        <Drawer.Header component="div" role="presentation">
          <Group gap="sm" miw={0}>
            <Drawer.Title fz="lg" fw={650} lh={1.3} style={{ overflowWrap: "anywhere" }}>
              {title}
            </Drawer.Title>
            {badge}
          </Group>
          <Drawer.CloseButton aria-label="Close" />
        </Drawer.Header>
        <Drawer.Body>{children}</Drawer.Body>
      </Drawer.Content>
    </Drawer.Root>
  );
}
