import { Alert, List, Text } from "@mantine/core";
import { IconHourglass } from "@tabler/icons-react";

import { Loaded } from "@/components/Loaded";
import { formatTime } from "@/lib/time";

import { type JobKey, useExplanation } from "./api";

export function WhyItWaits(job: JobKey) {
  return (
    <Alert color="yellow" role="status" icon={<IconHourglass />} title="Why it waits">
      <Loaded query={useExplanation(job)} what="the explanation" rows={1}>
        {({ summary, reasons, position, estimatedStart }) => (
          <>
            <Text inherit>{summary}</Text>
            <List size="sm" mt={4}>
              {reasons
                .filter(({ message }) => !summary.includes(message))
                .map(({ plugin, message }, index) => (
                  <List.Item key={index}>
                    {message} ({plugin})
                  </List.Item>
                ))}
            </List>
            <Text size="xs" mt={4}>
              {position && `Number ${position} among the waiting jobs of its queue. `}
              {estimatedStart && `Expected to start ${formatTime(estimatedStart)}.`}
            </Text>
          </>
        )}
      </Loaded>
    </Alert>
  );
}
