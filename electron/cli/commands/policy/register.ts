import type { Command } from 'commander';

export function registerPolicyCommand(program: Command): void {
  const policy = program.command('policy').description('show or check a managed policy');
  policy
    .command('show', { isDefault: true })
    .description('show what the policy on this computer sets')
    .action(async () => (await import('./run.ts')).showPolicy(program.opts()));
  policy
    .command('check')
    .description('check a policy before it is deployed')
    .argument('<file>')
    .action(async (file: string) => (await import('./run.ts')).checkPolicy(file, program.opts()));
  policy
    .command('schema')
    .description("print the policy's JSON Schema")
    .action(async () => (await import('./run.ts')).printSchema(program.opts()));
}
