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
            <Text size="xs" mt={4}>
              {position && `Number ${position} among the waiting jobs of its queue. `}
              {estimatedStart && `Expected to start ${formatTime(estimatedStart)}.`}
            </Text>
            {reasons.length > 0 && (
              <Text component="details" size="xs" mt={4}>
                <summary style={{ cursor: "pointer" }}>What each rule said</summary>
                <List size="xs" mt={4}>
                  {reasons.map(({ plugin, message }, index) => (
                    <List.Item key={index}>
                      <b>{plugin}</b>: {message}
                    </List.Item>
                  ))}
                </List>
              </Text>
            )}
          </>
        )}
      </Loaded>
    </Alert>
  );
}
