import {
  type Icon,
  IconAdjustmentsHorizontal,
  IconBell,
  IconCirclePlus,
  IconFlask,
  IconHierarchy,
  IconHistory,
  IconLayoutDashboard,
  IconReportAnalytics,
  IconRoute,
  IconStack2,
  IconTimeline,
  IconTool,
  IconTopologyStar3,
  IconUsers,
  IconUsersGroup,
} from "@tabler/icons-react";
import type { ComponentType } from "react";

import type { Features } from "@/api/features";

export const SECTIONS = ["Work", "Cluster", "Administration"] as const;

/** Whose navigation lists a page. What they may then do is up to the API. */
export type Audience = "everyone" | "submitters" | "managers" | "administrators";

export interface Page {
  path: string;
  load: () => Promise<ComponentType>;
  entry?: {
    label: string;
    icon: Icon;
    section?: (typeof SECTIONS)[number];
    audience?: Audience;
    /** Only on a cluster that has this, or one of these. */
    needs?: keyof Features | (keyof Features)[];
  };
}

/** The routes, in the order of the navigation. One that needs a heavy library is fetched when first opened. */
export const PAGES: Page[] = [
  {
    path: "/",
    load: async () => (await import("./OverviewPage")).OverviewPage,
    entry: { label: "Overview", icon: IconLayoutDashboard },
  },
  {
    path: "/jobs",
    load: async () => (await import("./JobsPage")).JobsPage,
    entry: { label: "Jobs", icon: IconStack2, section: "Work" },
  },
  { path: "/jobs/:namespace/:name", load: async () => (await import("./JobPage")).JobPage },
  {
    path: "/submit",
    load: async () => (await import("./SubmitPage")).SubmitPage,
    entry: { label: "Submit", icon: IconCirclePlus, section: "Work", audience: "submitters" },
  },
  {
    path: "/flows",
    load: async () => (await import("./FlowsPage")).FlowsPage,
    entry: { label: "Flows", icon: IconRoute, section: "Work", needs: ["flows", "cronJobs"] },
  },
  {
    path: "/notifications",
    load: async () => (await import("./NotificationsPage")).NotificationsPage,
    entry: { label: "Notifications", icon: IconBell, section: "Work" },
  },
  {
    path: "/queues",
    load: async () => (await import("./QueuesPage")).QueuesPage,
    entry: { label: "Queues", icon: IconHierarchy, section: "Cluster" },
  },
  {
    path: "/policies",
    load: async () => (await import("./PoliciesPage")).PoliciesPage,
    entry: {
      label: "Policies",
      icon: IconAdjustmentsHorizontal,
      section: "Cluster",
      audience: "administrators",
      needs: "policies",
    },
  },
  {
    path: "/fabric",
    load: async () => (await import("./FabricPage")).FabricPage,
    entry: {
      label: "Fabric",
      icon: IconTopologyStar3,
      section: "Cluster",
      audience: "administrators",
      needs: "hyperNodes",
    },
  },
  { path: "/fabric/discovery", load: async () => (await import("./DiscoveryPage")).DiscoveryPage },
  {
    path: "/monitoring",
    load: async () => (await import("./MonitoringPage")).MonitoringPage,
    entry: { label: "Monitoring", icon: IconTimeline, section: "Cluster" },
  },
  {
    path: "/reports",
    load: async () => (await import("./ReportsPage")).ReportsPage,
    entry: { label: "Reports", icon: IconReportAnalytics, section: "Cluster" },
  },
  {
    path: "/simulations",
    load: async () => (await import("./SimulationsPage")).SimulationsPage,
    entry: { label: "Simulations", icon: IconFlask, section: "Cluster", audience: "administrators" },
  },
  { path: "/simulations/:id", load: async () => (await import("./SimulationsPage")).SimulationPage },
  {
    path: "/maintenance",
    load: async () => (await import("./MaintenancePage")).MaintenancePage,
    entry: {
      label: "Maintenance",
      icon: IconTool,
      section: "Cluster",
      audience: "administrators",
      needs: "insight",
    },
  },
  {
    path: "/tenants",
    load: async () => (await import("./TenantsPage")).TenantsPage,
    entry: { label: "Tenants", icon: IconUsersGroup, section: "Administration", audience: "managers" },
  },
  { path: "/tenants/:name", load: async () => (await import("./TenantsPage")).TenantPage },
  {
    path: "/users",
    load: async () => (await import("./UsersPage")).UsersPage,
    entry: { label: "Users", icon: IconUsers, section: "Administration", audience: "administrators" },
  },
  {
    path: "/audit",
    load: async () => (await import("./AuditPage")).AuditPage,
    entry: { label: "Audit log", icon: IconHistory, section: "Administration", audience: "administrators" },
  },
  { path: "/account", load: async () => (await import("./AccountPage")).AccountPage },
];
