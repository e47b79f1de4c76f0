import { IconHierarchy, IconLayoutDashboard, IconStack2 } from "@tabler/icons-react";

import { JobsPage } from "./JobsPage";
import { OverviewPage } from "./OverviewPage";
import { QueuesPage } from "./QueuesPage";

/** The routes, in the order of the navigation. */
export const PAGES = [
  { path: "/", label: "Overview", icon: IconLayoutDashboard, Component: OverviewPage },
  { path: "/queues", label: "Queues", icon: IconHierarchy, Component: QueuesPage },
  { path: "/jobs", label: "Jobs", icon: IconStack2, Component: JobsPage },
];
