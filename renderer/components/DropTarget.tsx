import { FileSearch } from 'lucide-react';
import { useState, type DragEvent, type ReactElement, type ReactNode } from 'react';
import { runTask, runUserAction } from '../api/requests.ts';
import { navigateToRoute } from '../api/session.ts';

/** Files that are dropped anywhere on the window get scanned. */
export function DropTarget({ className, children }: { className: string; children: ReactNode }): ReactElement {
  const [isDraggingOver, setIsDraggingOver] = useState(false);
  const handleDragOver = (event: DragEvent): void => {
    if (!event.dataTransfer.types.includes('Files')) return;
    event.preventDefault();
    setIsDraggingOver(true);
  };
  const handleDrop = (event: DragEvent): void => {
    setIsDraggingOver(false);
    if (event.dataTransfer.files.length === 0) return;
    event.preventDefault();
    const paths = [...event.dataTransfer.files].map((file) => window.picket.getFilePath(file)).filter(Boolean);
    void runUserAction(() => runTask('startScan', { paths }));
    navigateToRoute({ page: 'scan' });
  };
  return (
    <div className={className} onDragEnter={handleDragOver} onDragOver={handleDragOver} onDrop={handleDrop}>
      {children}
      {isDraggingOver && (
        <div className="drop-hint" onDragLeave={() => setIsDraggingOver(false)}>
          <FileSearch size={40} strokeWidth={1.5} />
          <strong>Drop to scan</strong>
        </div>
      )}
    </div>
  );
}
