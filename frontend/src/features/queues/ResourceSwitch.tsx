import { SegmentedControl, Select } from "@mantine/core";

import { resourceLabel } from "@/lib/resources";

const MOST_SEGMENTS = 7;

interface Props {
  resources: string[];
  value: string;
  onChange: (resource: string | null) => void;
}

export function ResourceSwitch({ resources, value, onChange }: Props) {
  const data = resources.map((resource) => ({ value: resource, label: resourceLabel(resource) }));
  const shared = { data, value, onChange, size: "xs", "aria-label": "Resource" };
  const select = { ...shared, allowDeselect: false, w: 130 };
  if (resources.length > MOST_SEGMENTS) return <Select {...select} />;
  return (
    <>
      <SegmentedControl {...shared} visibleFrom="md" withItemsBorders={false} />
      <Select {...select} hiddenFrom="md" />
    </>
  );
}
