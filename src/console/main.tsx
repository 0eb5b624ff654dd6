import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { ignoreRepeatedPresses } from './controls/single-press';
import { queryClient } from './rest/queries';
import { App } from './shell/app';
import './styles/base.css';
import './styles/shell.css';
import './styles/controls.css';
import './styles/tables.css';
import './styles/content.css';
import './styles/graphs.css';
import './styles/timeline.css';
import './styles/bodies.css';

ignoreRepeatedPresses();
createRoot(document.getElementById('console') ?? document.body).render(
  <QueryClientProvider client={queryClient}>
    <App />
  </QueryClientProvider>,
);
