import { getPlatform } from '../../../../native/platform.ts';
import { installService, removeService } from '../../../agent/service/install.ts';
import { RpcClient } from '../../../instance/rpc-client.ts';
import { locateInstance } from '../../../instance/paths.ts';
import { UserError } from '../../../common/errors.ts';
import { formatJsonLines, writeOutput, type CommonOptions } from '../../output.ts';

function rejectPathOptions({ data, config }: CommonOptions): void {
  if (data !== undefined || config !== undefined)
    throw new UserError(
      `The system service takes neither --data nor --config. Its settings are in ${locateInstance({ service: true }).config}.`,
    );
}

export async function showService(options: CommonOptions): Promise<void> {
  rejectPathOptions(options);
  const instance = locateInstance({ service: true });
  const registrationSource = (await getPlatform().loadServiceManager()).getRegistrationSource();
  const status = await RpcClient.fetchStatus(instance);
  const serviceStatus = {
    installed: registrationSource !== undefined,
    by: registrationSource,
    running: status !== undefined,
    version: status?.version,
  };
  const text = status
    ? `The service is running: Picket ${status.version}, with its data in ${instance.data}.`
    : registrationSource
      ? 'The service is installed, and is not running.'
      : 'The service is not installed. As an administrator, run: picket service install';
  await writeOutput(options.json ? formatJsonLines([{ ...serviceStatus, data: instance.data }]) : `${text}\n`);
}

export async function runServiceInstall(options: CommonOptions): Promise<void> {
  rejectPathOptions(options);
  await installService();
  if (options.json) return showService(options);
  await writeOutput('The service is installed, and starts at every boot. Quit Picket and open it again to use it.\n');
}

export async function runServiceRemove(options: CommonOptions): Promise<void> {
  rejectPathOptions(options);
  const wasRemoved = await removeService();
  const { data } = locateInstance({ service: true });
  if (options.json) return showService(options);
  await writeOutput(
    wasRemoved ? `The service is removed. Its history stays in ${data}.\n` : 'The service is not installed.\n',
  );
}
