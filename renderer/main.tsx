import { createRoot } from 'react-dom/client';
import './styles/theme.css';
import './styles/shell.css';
import './styles/controls.css';
import './styles/cards.css';
import './components/records.css';
import { App } from './App.tsx';
import { ignoreRepeatedInput } from './components/repeated-input.ts';
import { changePreferences } from './api/requests.ts';

ignoreRepeatedInput();
void changePreferences({});
createRoot(document.getElementById('root')!).render(<App />);
