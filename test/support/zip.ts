export { createZip } from '../../lab/fuzz/zip.ts';
