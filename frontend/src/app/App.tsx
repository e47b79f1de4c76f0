import { MantineProvider } from "@mantine/core";
import { QueryClientProvider } from "@tanstack/react-query";
import { createBrowserRouter, RouterProvider } from "react-router";

import { queryClient } from "@/api/queryClient";

import { CrashPage, NotFoundPage } from "./ErrorPages";
import { Layout } from "./Layout";
import { PAGES } from "./pages";
import { cssVariables, theme } from "./theme";

const routes = [...PAGES, { path: "*", Component: NotFoundPage }];

const router = createBrowserRouter([
  {
    Component: Layout,
    ErrorBoundary: CrashPage,
    children: routes.map(({ path, Component }) => ({ path, Component, ErrorBoundary: CrashPage })),
  },
]);

export function App() {
  return (
    <MantineProvider theme={theme} cssVariablesResolver={cssVariables} defaultColorScheme="auto">
      <QueryClientProvider client={queryClient}>
        <RouterProvider router={router} />
      </QueryClientProvider>
    </MantineProvider>
  );
}
