import { ShieldOff, TriangleAlert } from 'lucide-react';
import type { ReactElement } from 'react';
import { escapeControlCharacters } from '../../electron/common/text.ts';
import { useSession } from '../api/session.ts';
import { Empty } from './display.tsx';

interface Props {
  /** Whether loading has finished. */
  complete: boolean;
  error?: string;
  children?: ReactElement;
}

/** Shows the stopped, error or loading state. `children` is shown if loading finished with no result. */
export function Placeholder({ complete, error, children }: Props): ReactElement | undefined {
  const state = useSession((session) => session.state);
  if (state.phase === 'stopped') {
    return (
      <Empty Icon={ShieldOff} title="Picket is not monitoring">
        {escapeControlCharacters(state.reason)}
      </Empty>
    );
  }
  if (error) {
    return (
      <Empty Icon={TriangleAlert} title="This cannot be shown">
        {escapeControlCharacters(error)}
      </Empty>
    );
  }
  return complete ? children : <p className="empty waiting">Looking…</p>;
}
