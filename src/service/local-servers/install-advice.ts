import { foldersOnPath } from './program-search';

export type ServerName = 'RabbitMQ' | 'PostgreSQL';

const URL_VARIABLES = { RabbitMQ: 'AMQP_URL', PostgreSQL: 'DATABASE_URL' };

// Each installs both servers, so that nobody is sent back for the second.
const COMMANDS = {
  'apt-get': 'sudo apt-get install rabbitmq-server postgresql',
  dnf: 'sudo dnf install rabbitmq-server postgresql-server',
  zypper: 'sudo zypper install rabbitmq-server rabbitmq-server-plugins postgresql-server',
  pacman: 'sudo pacman -S rabbitmq postgresql',
  brew: 'brew install rabbitmq postgresql@17',
};

/** Tells a person the one command that gets the servers on this system. */
export function installAdvice(server: ServerName): string {
  const known = Object.entries(COMMANDS).find(([manager]) => foldersOnPath(manager).length > 0);
  const command =
    known?.[1] ?? (process.platform === 'darwin' ? COMMANDS.brew : 'docker compose up');
  return `Get it with:\n\n  ${command}\n\nor set ${URL_VARIABLES[server]} to a server of your own.`;
}
