import { Decoder, DecoderOptions, Instruction, Mnemonic } from 'iced-x86';
import type { PeImage } from '../../electron/agent/scanner/pe/image.ts';

const MAX_INSTRUCTIONS = 1_000_000;

/** Disassembles the section of the entry point from its start, up to the first invalid instruction. */
export function disassembleMnemonics(image: PeImage): string[] {
  const { AddressOfEntryPoint, SizeOfCode } = image.headers;
  const section = image.findSection(AddressOfEntryPoint);
  const code = section
    ? image.readBytes(section.VirtualAddress, section.VirtualSize)
    : image.readBytes(AddressOfEntryPoint, SizeOfCode);
  const [decoder, instruction] = [new Decoder(8 * image.pointerSize, code, DecoderOptions.None), new Instruction()];
  const mnemonics: string[] = [];
  while (decoder.canDecode && mnemonics.length < MAX_INSTRUCTIONS) {
    decoder.decodeOut(instruction);
    if (instruction.isInvalid) break;
    mnemonics.push(Mnemonic[instruction.mnemonic]!.toLowerCase());
  }
  decoder.free();
  instruction.free();
  return mnemonics;
}

/** Counts non-overlapping n-grams of length `size`, as the public table of 4-grams does. */
export function countGrams(mnemonics: string[], size: number): Map<string, number> {
  const counts = new Map<string, number>();
  for (let index = 0; index + size <= mnemonics.length; index += size) {
    const gram = mnemonics.slice(index, index + size).join(' ');
    counts.set(gram, (counts.get(gram) ?? 0) + 1);
  }
  return counts;
}
