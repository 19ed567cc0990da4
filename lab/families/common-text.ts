// Builds the bitmap of text common to many publishers' executables: that of compilers, runtimes and system libraries.
import { readFileSync, writeFileSync } from 'node:fs';
import { readHead, withOpenFile } from '../../electron/agent/core/file-access.ts';
import { COMMON_TEXT_FILE } from '../../electron/agent/scanner/families/fingerprint.ts';
import { detectFormatByMagic } from '../../electron/agent/scanner/format.ts';
import { COMMON_BITS, getCommonTextSlot, forEachShingle } from '../../electron/ml/text-sketch.ts';
import { fetchPackages, getPackageDirectory } from '../pe/benign-packages.ts';
import { listFiles } from '../pe/pe-files.ts';
import { formatPercent } from '../report.ts';

const MIN_PUBLISHER_COUNT = 3;
/** The counter table is larger than the bitmap, because hash collisions would otherwise saturate it. */
const COUNTER_INDEX_BITS = 30;

export function writeCommonText(corpus: string): void {
  const packages = fetchPackages(corpus).filter(({ split }) => split === 'train');
  const publishers = [...new Set(packages.map(({ publisher }) => publisher))];
  const [lastPublisherIds, counts] = [new Uint8Array(2 ** COUNTER_INDEX_BITS), new Uint8Array(2 ** COUNTER_INDEX_BITS)];
  const bitmap = new Uint8Array(2 ** COMMON_BITS / 8);
  let markedCount = 0;
  for (const entry of packages) {
    const publisherId = publishers.indexOf(entry.publisher) + 1;
    for (const path of listFiles(getPackageDirectory(corpus, entry))) {
      if (!['pe', 'elf', 'macho'].includes(detectFormatByMagic(withOpenFile(path, false, readHead))!)) continue;
      forEachShingle(readFileSync(path), (hash) => {
        const counterIndex = hash >>> (32 - COUNTER_INDEX_BITS);
        if (lastPublisherIds[counterIndex] === publisherId) return;
        lastPublisherIds[counterIndex] = publisherId;
        if (++counts[counterIndex]! !== MIN_PUBLISHER_COUNT) return;
        const slot = getCommonTextSlot(hash);
        bitmap[slot >> 3]! |= 1 << (slot & 7);
        markedCount++;
      });
    }
  }
  writeFileSync(COMMON_TEXT_FILE, bitmap);
  console.log(
    `${markedCount} runs are common, which is ${formatPercent(markedCount, 2 ** COMMON_BITS)} of the bitmap's size.`,
  );
}
