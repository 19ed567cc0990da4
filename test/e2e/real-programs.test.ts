// Real Windows programs from Debian's nsis-common and libwine.
import { execFileSync } from 'node:child_process';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { computeImphash } from '../../electron/agent/scanner/pe/imports.ts';
import { readPe } from '../../electron/agent/scanner/pe/pe-file.ts';
import type { ScanResult } from '../../electron/protocol/events/record.ts';
import { iteratePeFiles } from '../../lab/pe/pe-files.ts';
import { parseLines, Sandbox } from '../support/sandbox.ts';
import { CliFixture } from '../support/scanning.ts';

const WINE_DIRECTORY = '/usr/lib/x86_64-linux-gnu/wine/x86_64-windows';
const NSIS_DIRECTORY = '/usr/share/nsis';

const PEFILE_SCRIPT = `
import json, sys, pefile
def text(value): return value.decode() if value is not None else None
def numbers(*structures): return {name: value for one in structures for name, value in vars(one).items() if type(value) is int}
def imports(entries): return [{'library': text(e.dll), 'functions': [text(i.name) or i.ordinal for i in e.imports]} for e in entries]
def leaves(directory, path):
    for entry in directory.entries:
        here = path + [str(entry.name) if entry.name else entry.id]
        if hasattr(entry, 'directory'): yield from leaves(entry.directory, here)
        else: yield {'path': here, 'rva': entry.data.struct.OffsetToData, 'size': entry.data.struct.Size}
def callbacks(pe):
    at = pe.DIRECTORY_ENTRY_TLS.struct.AddressOfCallBacks - pe.OPTIONAL_HEADER.ImageBase
    read, width = (pe.get_qword_at_rva, 8) if pe.PE_TYPE == 0x20b else (pe.get_dword_at_rva, 4)
    while read(at): yield read(at); at += width
for path in sys.argv[1:]:
    pe = pefile.PE(path, fast_load=True, max_symbol_exports=65536, max_repeated_symbol=65536)
    pe.parse_data_directories([0, 1, 2, 9, 13])
    tables = [t for infos in getattr(pe, 'FileInfo', []) for info in infos for t in getattr(info, 'StringTable', [])]
    rich = (pe.parse_rich_header() or {}).get('values', [])
    print(json.dumps({
        'headers': {'BaseOfData': 0, **numbers(pe.DOS_HEADER, pe.FILE_HEADER, pe.OPTIONAL_HEADER)},
        'directories': [[d.VirtualAddress, d.Size] for d in pe.OPTIONAL_HEADER.DATA_DIRECTORY],
        'sections': [[text(s.Name.rstrip(bytes(1))), s.VirtualAddress, s.Misc_VirtualSize, s.PointerToRawData, s.SizeOfRawData, s.Characteristics, round(s.get_entropy() * 1e6)] for s in pe.sections],
        'imports': imports(getattr(pe, 'DIRECTORY_ENTRY_IMPORT', [])),
        'delayImports': imports(getattr(pe, 'DIRECTORY_ENTRY_DELAY_IMPORT', [])),
        'imphash': pe.get_imphash(),
        'exports': [[e.ordinal, e.address, text(e.name)] for e in pe.DIRECTORY_ENTRY_EXPORT.symbols] if hasattr(pe, 'DIRECTORY_ENTRY_EXPORT') else [],
        'resources': list(leaves(pe.DIRECTORY_ENTRY_RESOURCE, [])) if hasattr(pe, 'DIRECTORY_ENTRY_RESOURCE') else [],
        'version': {text(key): text(value) for key, value in tables[0].entries.items()} if tables else {},
        'rich': rich,
        'tls': list(callbacks(pe)) if hasattr(pe, 'DIRECTORY_ENTRY_TLS') else [],
        'overlay': pe.get_overlay_data_start_offset(),
    }))`;

function toPefileFormat(path: string) {
  const {
    image,
    imports,
    delayImports,
    exports = [],
    resources,
    version,
    richEntries,
    tlsCallbacks,
  } = readPe(readFileSync(path));
  return {
    headers: expect.objectContaining(image.headers),
    directories: image.tables.directories.map((entry) => [entry.VirtualAddress, entry.Size]),
    sections: image.sections.map((section) => [
      section.name,
      section.VirtualAddress,
      section.VirtualSize,
      section.PointerToRawData,
      section.SizeOfRawData,
      section.Characteristics,
      Math.round(section.entropy * 1e6),
    ]),
    imports,
    delayImports,
    imphash: computeImphash(imports) ?? '',
    exports: exports.map(({ ordinal, address, nameRva }) => [
      ordinal,
      address,
      nameRva ? image.readString(nameRva) : null,
    ]),
    resources,
    version: Object.fromEntries(version),
    rich: richEntries.flat(),
    tls: tlsCallbacks,
    overlay: image.overlay.size > 0 ? image.overlay.start : null,
  };
}

test('a harmless program dropped into a watched directory is scanned and recorded without an alert', async () => {
  const sandbox = await new Sandbox().start();
  copyFileSync(join(WINE_DIRECTORY, 'notepad.exe'), join(sandbox.watchedDirectory, 'notepad.exe'));
  copyFileSync(join(NSIS_DIRECTORY, 'Stubs/lzma-x86-unicode'), join(sandbox.watchedDirectory, 'installer.dat'));
  await expect.poll(() => sandbox.listEvents('verdict:clean format:pe')).toHaveLength(2);
  expect(await sandbox.listAlerts()).toEqual([]);
});

test("none of Wine's or NSIS's programs is flagged", async () => {
  const { status, stdout } = await new CliFixture().runCli('scan', '--json', WINE_DIRECTORY, NSIS_DIRECTORY);
  expect(parseLines<ScanResult>(stdout).filter(({ picket }) => picket.verdict === 'clean').length).toBeGreaterThan(700);
  expect(status).toBe(0);
});

test('no executable in /usr/bin is flagged', async () => {
  expect((await new CliFixture().runCli('scan', '/usr/bin')).status).toBe(0);
});

// PICKET_WINDOWS_INPUTS adds files from Microsoft's linker. PICKET_PE_FOLDERS replaces the directories to compare.
test('the PE parser agrees with pefile on every field', { timeout: 900_000 }, () => {
  const directories =
    process.env.PICKET_PE_FOLDERS?.split(':') ??
    [WINE_DIRECTORY, NSIS_DIRECTORY, process.env.PICKET_WINDOWS_INPUTS ?? []].flat();
  const paths = directories.flatMap((directory) => Array.from(iteratePeFiles(directory), ({ path }) => path));
  const output = execFileSync('/usr/bin/python3', ['-c', PEFILE_SCRIPT, ...paths], {
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
  });
  const references = parseLines(output);
  paths.forEach((path, index) => expect.soft(references[index], path).toEqual(toPefileFormat(path)));
  expect(paths.length).toBeGreaterThan(700);
});
