import { expect, test } from 'vitest';
import { openInChromium } from '../support/browser.ts';
import {
  createDownloadScript,
  FILE_SERVER_SCRIPT,
  HOST_ADDRESS,
  createNamespacePair,
  createPortScanScript,
} from '../support/namespaces.ts';
import { isPrivileged, Sandbox } from '../support/sandbox.ts';

test.runIf(isPrivileged)('the network page shows talkers, anomaly scores and model updates', async () => {
  const { host, peer } = await createNamespacePair();
  const sandbox = await new Sandbox({ network: { enabled: true } }).start(host.commandPrefix);
  const { page, errors } = await openInChromium(sandbox);
  await page.getByRole('button', { name: 'Network' }).click();
  await page.getByRole('progressbar', { name: 'Learning this network' }).waitFor({ state: 'attached' });
  await peer.startServer(FILE_SERVER_SCRIPT);
  for (const lastOctet of [3, 4, 5]) {
    peer.runIpCommand(`address add 10.77.0.${lastOctet}/24 dev cable`);
    await sandbox.run(...host.commandPrefix, process.execPath, '-e', createDownloadScript(`10.77.0.${lastOctet}`));
  }
  await page.getByRole('list', { name: 'Updates of the models' }).getByText('Added 5 models').waitFor();
  await peer.run(createPortScanScript(HOST_ADDRESS));
  await page.getByRole('row', { name: /10\.77\.0\.2.*Unusual/ }).waitFor();
  await page.getByRole('row', { name: /node.*10\.77\.0\.3:8080/ }).waitFor();
  expect(await page.locator('.scores .tone-warning').count()).toBeGreaterThan(0);
  await page.getByRole('button', { name: 'History of 10.77.0.3' }).first().click();
  await page.getByText('node connected to 10.77.0.3:8080').first().waitFor();
  expect(errors).toEqual([]);
});
