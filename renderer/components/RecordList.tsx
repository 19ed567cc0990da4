import { useVirtualizer } from '@tanstack/react-virtual';
import { useEffect, useId, useRef, type KeyboardEvent, type ReactElement, type ReactNode } from 'react';
import type { Stored } from '../../electron/protocol/events/record.ts';

const LOAD_AHEAD_ROWS = 30;
const PAGE_ROWS = 10;

interface Props {
  label: string;
  records: Stored[];
  rowHeight: number;
  selectedRecord: Stored | undefined;
  onSelect: (record: Stored) => void;
  onNearEnd: () => void;
  onAtTop?: (isAtTop: boolean) => void;
  children: (record: Stored, index: number) => ReactNode;
}

/** A virtualized list. Calls `onNearEnd` when the visible rows approach the end of `records`. */
export function RecordList({
  label,
  records,
  rowHeight,
  selectedRecord,
  onSelect,
  onNearEnd,
  onAtTop,
  children,
}: Props): ReactElement {
  const scrollRef = useRef<HTMLDivElement>(null);
  const id = useId();
  const virtualizer = useVirtualizer({
    count: records.length,
    getScrollElement: () => scrollRef.current,
    estimateSize: () => rowHeight,
    overscan: 8,
  });
  const rows = virtualizer.getVirtualItems();
  const isNearEnd = (rows.at(-1)?.index ?? 0) + LOAD_AHEAD_ROWS >= records.length;
  useEffect(() => {
    if (isNearEnd) onNearEnd();
  }, [onNearEnd, isNearEnd, records.length]);

  const selectedIndex = records.findIndex(({ event }) => event.sequence === selectedRecord?.event.sequence);
  const moveSelection = (event: KeyboardEvent): void => {
    const indexByKey: Record<string, number> = {
      ArrowDown: selectedIndex + 1,
      ArrowUp: selectedIndex - 1,
      PageDown: Math.min(records.length - 1, selectedIndex + PAGE_ROWS),
      PageUp: Math.max(0, selectedIndex - PAGE_ROWS),
      Home: 0,
      End: records.length - 1,
    };
    const targetIndex = indexByKey[event.key] ?? -1;
    const record = records[targetIndex];
    if (!record) return;
    event.preventDefault();
    onSelect(record);
    virtualizer.scrollToIndex(targetIndex);
  };

  return (
    <div
      ref={scrollRef}
      className="record-list"
      role="listbox"
      aria-label={label}
      aria-activedescendant={rows.some(({ index }) => index === selectedIndex) ? `${id}-${selectedIndex}` : undefined}
      tabIndex={0}
      onKeyDown={moveSelection}
      onScroll={({ currentTarget }) => onAtTop?.(currentTarget.scrollTop < rowHeight)}
    >
      <div role="presentation" style={{ height: virtualizer.getTotalSize() }}>
        {rows.map(({ index, start }) => (
          <div
            key={records[index]!.event.sequence}
            id={`${id}-${index}`}
            role="option"
            aria-selected={index === selectedIndex}
            style={{ height: rowHeight, top: start }}
            onClick={() => onSelect(records[index]!)}
          >
            {children(records[index]!, index)}
          </div>
        ))}
      </div>
    </div>
  );
}
