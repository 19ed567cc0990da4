import { Der } from '../../electron/agent/scanner/signature/der.ts';
import { pickRandom, type Random } from '../../electron/ml/random.ts';

const CONSTRUCTED_BIT = 0x20;

interface DerNode {
  tag: number;
  content: Buffer | DerNode[];
}

function toTree(der: Der): DerNode {
  return { tag: der.tag, content: der.tag & CONSTRUCTED_BIT ? der.children.map(toTree) : der.content };
}

function encodeNode({ tag, content }: DerNode): Buffer {
  const body = Array.isArray(content) ? Buffer.concat(content.map(encodeNode)) : content;
  const { length } = body;
  const lengthOctets = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.of(tag, ...lengthOctets), body]);
}

function collectChildLists({ content }: DerNode): DerNode[][] {
  return Array.isArray(content) && content.length > 0 ? [content, ...content.flatMap(collectChildLists)] : [];
}

/** Deletes, duplicates, moves or changes one value, and keeps all length fields valid. */
export function mutateDer(encoded: Buffer, random: Random): Buffer {
  const tree = toTree(new Der(encoded));
  const lists = collectChildLists(tree);
  const list = pickRandom(lists, random);
  const index = Math.floor(random() * list.length);
  const [node, otherNode] = [
    list[index]!,
    pickRandom(pickRandom(collectChildLists(toTree(new Der(encoded))), random), random),
  ];
  const randomBytes = Buffer.from(Array.from({ length: pickRandom([0, 1, 13, 70], random) }, () => 256 * random()));
  const replacements = [[], [node, node], [otherNode], [otherNode, node], [{ ...node, tag: otherNode.tag }], [{ ...node, content: randomBytes }]]; // prettier-ignore
  list.splice(index, 1, ...pickRandom(replacements, random));
  return encodeNode(tree);
}
