import type { ContentKind } from './content-kind.ts';
import { SCANNER_KINDS } from './scanner-kinds.ts';
import { SIGMA_RULES } from './sigma-rules.ts';

export const CONTENT_KINDS: readonly ContentKind[] = [SIGMA_RULES, ...SCANNER_KINDS];
