import { INDICATOR_KIND } from '../content/indicators.ts';

/** The kinds of content that the scanner process loads. */
export const PACK_KINDS = {
  indicators: INDICATOR_KIND,
  yara: 'yara',
  ember: 'model',
  stack: 'stack',
  families: 'family',
  authorities: 'authorities',
};
