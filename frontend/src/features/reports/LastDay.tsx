import { Anchor, SimpleGrid } from "@mantine/core";
import { Link } from "react-router";

import { Panel } from "@/components/Panel";
import { formatNumber } from "@/lib/resources";
import { useMinute } from "@/lib/useNow";

import { useRecentTrend, useUsage } from "./api";
import { periodOf } from "./periods";
import { UsageOverTime, WaitsOverTime } from "./TrendPanels";
import { formatHours, formatWait } from "./words";

const DAY_MS = 86_400_000;

/** The last 24 hours, against the 24 before them. */
export function LastDay() {
  const now = useMinute() * 1000;
  const period = periodOf("24h", new Date(now));
  const earlier = { ...periodOf("24h", new Date(now - DAY_MS)), end: period.start };
  const total = useUsage({ ...period, groupBy: "gpuModel" }).data?.total;
  const before = useUsage({ ...earlier, groupBy: "gpuModel" }).data?.total;
  // Quarters of an hour are noise over a whole day, but all that a new installation has to show.
  const step = before?.gpuHours === 0 ? "quarterHour" : "hour";
  const trend = useRecentTrend({ ...period, groupBy: "gpuModel", step });
  const use = total && [
    `${formatHours(total.gpuHours)} GPU-hours in the last 24 hours`,
    before?.gpuHours && `${formatHours(before.gpuHours)} the day before`,
  ];
  const waits = total && [
    `${formatNumber(total.jobsStarted)} started in the last 24 hours`,
    total.jobsStarted && `median ${formatWait(total.medianWaitSeconds)}`,
    total.jobsStarted && before?.jobsStarted && `${formatWait(before.medianWaitSeconds)} the day before`,
  ];
  const report = (by: string, label: string) => (
    <Anchor component={Link} to={`/reports?period=24h&by=${by}`} size="sm">
      {label}
    </Anchor>
  );
  return (
    <SimpleGrid cols={{ base: 1, md: 2 }}>
      <Panel
        title="Average GPUs held"
        hint={use?.filter(Boolean).join(" · ")}
        actions={report("submitter", "By submitter")}
      >
        <UsageOverTime trend={trend} by="gpuModel" measure="gpuHours" rate height={200} />
      </Panel>
      <Panel title="Waits" hint={waits?.filter(Boolean).join(" · ")} actions={report("queue", "By queue")}>
        <WaitsOverTime trend={trend} height={200} />
      </Panel>
    </SimpleGrid>
  );
}
