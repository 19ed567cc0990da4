import type { Command } from 'commander';

export function registerServiceCommand(program: Command): void {
  const service = program.command('service').description('run Picket for every user, from boot, out of their reach');
  service
    .command('status', { isDefault: true })
    .description('show whether the system service is installed and running')
    .action(async () => (await import('./run.ts')).showService(program.opts()));
  service
    .command('install')
    .description('copy this Picket to where only administrators can change it, and start it; again to upgrade')
    .action(async () => (await import('./run.ts')).runServiceInstall(program.opts()));
  service
    .command('remove')
    .description('stop and remove the service; its history stays')
    .action(async () => (await import('./run.ts')).runServiceRemove(program.opts()));
}
