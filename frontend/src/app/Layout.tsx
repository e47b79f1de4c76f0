import {
  ActionIcon,
  AppShell,
  Burger,
  Group,
  Tooltip,
  useComputedColorScheme,
  useMantineColorScheme,
} from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconMoon, IconSun } from "@tabler/icons-react";
import { useLayoutEffect } from "react";
import { Link, Outlet, useLocation, useNavigation } from "react-router";

import { UserMenu } from "@/features/account/UserMenu";
import { ViewingAs } from "@/features/account/ViewingAs";
import { ConnectionLost, ConnectionState } from "@/features/live/ConnectionState";
import { useLiveConnection } from "@/features/live/useLiveConnection";
import { SandboxMark } from "@/features/overview/SandboxMark";

import classes from "./Layout.module.css";
import { Navigation } from "./Navigation";

export function Layout() {
  const connection = useLiveConnection();
  const [menuOpen, menu] = useDisclosure();
  const { pathname } = useLocation();
  // Only for another page: a filter or a drawer in the address leaves this one where it is.
  useLayoutEffect(() => void scrollTo({ top: 0 }), [pathname]);
  return (
    <AppShell
      header={{ height: 56 }}
      navbar={{ width: 196, breakpoint: "md", collapsed: { mobile: !menuOpen } }}
      transitionDuration={0}
      padding={{ base: "sm", sm: "lg" }}
    >
      <a href="#content" className={classes.skip}>
        Skip to the content
      </a>
      <AppShell.Header className={classes.header}>
        <Group gap={10} wrap="nowrap">
          <Burger opened={menuOpen} onClick={menu.toggle} hiddenFrom="md" size="sm" aria-label="Navigation" />
          <Link to="/" className={classes.brand} aria-label="Volcano Web">
            <img src={`${import.meta.env.BASE_URL}favicon.svg`} alt="" width={28} height={28} />
            <span className="mantine-visible-from-sm">Volcano Web</span>
          </Link>
          <SandboxMark />
        </Group>
        <Group gap="xs" wrap="nowrap">
          <ConnectionState connection={connection} />
          <ColorSchemeToggle />
          <UserMenu />
        </Group>
        <Opening />
      </AppShell.Header>
      <AppShell.Navbar className={classes.navbar} data-open={menuOpen || undefined}>
        <Navigation onChoose={menu.close} />
      </AppShell.Navbar>
      <AppShell.Main>
        <div id="content" tabIndex={-1} className={classes.content}>
          {connection === "lost" && <ConnectionLost />}
          <ViewingAs />
          <Outlet />
        </div>
      </AppShell.Main>
    </AppShell>
  );
}

/** A page's code is fetched when it is first opened, and the old page stays meanwhile. */
function Opening() {
  return useNavigation().state === "loading" && <div className={classes.opening} aria-hidden />;
}

function ColorSchemeToggle() {
  const { setColorScheme } = useMantineColorScheme();
  const other = useComputedColorScheme() === "dark" ? "light" : "dark";
  const label = `Use ${other} colours`;
  return (
    <Tooltip label={label}>
      <ActionIcon size={32} aria-label={label} onClick={() => setColorScheme(other)}>
        {other === "dark" ? <IconMoon size={18} stroke={1.7} /> : <IconSun size={18} stroke={1.7} />}
      </ActionIcon>
    </Tooltip>
  );
}
