import { useVirtualizer } from "@tanstack/react-virtual";
import { useCallback, useRef } from "react";

import type { Resources } from "@/lib/resources";

import { HeaderRow, QueueRow } from "./QueueRow";
import type { TreeRow } from "./tree";

interface Props {
  rows: TreeRow[];
  resource: string;
  capacity: Resources | null;
  maxHeight: string;
  onToggle: (id: string) => void;
  onOpen: (id: string) => void;
}

/** Draws only the rows in view, so that its cost does not grow with the tree. */
export function QueueTable({ rows, maxHeight, ...rowProps }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => rows[index]?.quota.id ?? index, [rows]),
    estimateSize: () => 42,
    overscan: 8,
  });
  const items = virtualizer.getVirtualItems();
  return (
    <div
      ref={scroller}
      role="table"
      aria-label="Queues"
      aria-rowcount={rows.length + 1}
      style={{ maxHeight, overflowY: "auto", overflowAnchor: "none", scrollPaddingTop: 40 }}
    >
      <HeaderRow />
      <div role="rowgroup" style={{ height: virtualizer.getTotalSize(), paddingTop: items[0]?.start }}>
        {items.map(({ key, index }) => {
          const row = rows[index];
          return (
            row && (
              <QueueRow key={key} index={index} measure={virtualizer.measureElement} {...row} {...rowProps} />
            )
          );
        })}
      </div>
    </div>
  );
}
