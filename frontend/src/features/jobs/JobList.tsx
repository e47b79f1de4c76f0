import { Button, Group, Text } from "@mantine/core";
import { IconChevronLeft, IconChevronRight, IconSearch } from "@tabler/icons-react";
import { Link } from "react-router";

import { EmptyState } from "@/components/EmptyState";
import { Loaded } from "@/components/Loaded";
import { Panel } from "@/components/Panel";
import { JOB_FILTERS, type JobFilters } from "@/lib/urls";
import { useUrlParams } from "@/lib/useUrlParam";

import { useJobs } from "./api";
import { JobFilterBar } from "./JobFilterBar";
import { JobTable } from "./JobTable";
import { NoJobs } from "./NoJobs";

const PAGE_SIZE = 25;

const cursorOf = (page: string) => new URL(page, location.href).searchParams.get("cursor");

export function JobList({ queues }: { queues: string[] }) {
  const [params, change] = useUrlParams();
  const filters: JobFilters = Object.fromEntries(
    JOB_FILTERS.map((key) => [key, params.get(key) || undefined]),
  );
  const cursor = params.get("cursor") ?? undefined;
  const jobs = useJobs({ ...filters, cursor, limit: PAGE_SIZE });
  const next = jobs.data?.next;

  const filter = (changes: JobFilters) => change({ ...changes, cursor: null });

  function turnTo(cursor: string | null) {
    change({ cursor }, { replace: false });
    scrollTo({ top: 0 });
  }

  const paging = (cursor || next) && (
    <>
      <Text c="dimmed" size="xs">
        {PAGE_SIZE} to a page
      </Text>
      <Group gap="xs">
        <Button
          variant="default"
          size="xs"
          leftSection={<IconChevronLeft size={14} />}
          disabled={!cursor}
          onClick={() => turnTo(null)}
        >
          Newest
        </Button>
        <Button
          variant="default"
          size="xs"
          rightSection={<IconChevronRight size={14} />}
          disabled={!next}
          onClick={() => next && turnTo(cursorOf(next))}
        >
          Older
        </Button>
      </Group>
    </>
  );

  const filtered = Object.values(filters).some(Boolean);
  const clear = (
    <Button component={Link} to="/jobs" variant="default" size="xs">
      Clear filters
    </Button>
  );

  return (
    <Panel
      title={filtered ? "Matching jobs" : "All jobs"}
      actions={<JobFilterBar filters={filters} queues={queues} onChange={filter} />}
      footer={paging}
    >
      <Loaded query={jobs} what="the jobs" rows={8}>
        {({ results }) =>
          results.length > 0 ? (
            <JobTable jobs={results} />
          ) : filtered || cursor ? (
            <EmptyState icon={IconSearch} title="No job matches" action={clear}>
              A job that comes to match these filters appears here at once.
            </EmptyState>
          ) : (
            <NoJobs />
          )
        }
      </Loaded>
    </Panel>
  );
}
