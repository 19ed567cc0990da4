// Encodes an unsigned Windows security catalog that lists one file. No tool that the tests use can create one.
const OIDS = {
  signedData: '2a864886f70d010702',
  trustList: '2b0601040182370a01',
  catalogList: '2b0601040182370c0101',
  listMember: '2b0601040182370c0102',
  memberInfo: '2b0601040182370c0202',
  indirectData: '2b060104018237020104',
  peImage: '2b06010401823702010f',
  sha1: '2b0e03021a',
};

function encodeDer(tag: number, ...elements: Buffer[]) {
  const content = Buffer.concat(elements);
  const { length } = content;
  const lengthBytes = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.of(tag, ...lengthBytes), content]);
}

const encodeSequence = (...elements: Buffer[]) => encodeDer(0x30, ...elements);
const encodeOid = (name: keyof typeof OIDS) => encodeDer(6, Buffer.from(OIDS[name], 'hex'));
const encodeAlgorithm = (name: keyof typeof OIDS) => encodeSequence(encodeOid(name), encodeDer(5));

export function createCatalog(sha1: Buffer) {
  const image = encodeSequence(
    encodeOid('peImage'),
    encodeSequence(encodeDer(3, Buffer.of(0)), encodeDer(0xa0, encodeDer(0xa2, encodeDer(0x80)))),
  );
  const indirectData = encodeSequence(
    encodeOid('indirectData'),
    encodeDer(0x31, encodeSequence(image, encodeSequence(encodeAlgorithm('sha1'), encodeDer(4, sha1)))),
  );
  const subjectType = Buffer.from('{C689AAB8-8E78-11D0-8C47-00C04FC295EE}', 'utf16le').swap16();
  const memberInfo = encodeSequence(
    encodeOid('memberInfo'),
    encodeDer(0x31, encodeSequence(encodeDer(0x1e, subjectType), encodeDer(2, Buffer.of(2, 0)))),
  );
  const member = encodeSequence(
    encodeDer(4, Buffer.from(`${sha1.toString('hex').toUpperCase()}\0`, 'utf16le')),
    encodeDer(0x31, memberInfo, indirectData),
  );
  const issueTime = encodeDer(0x17, Buffer.from('240101000000Z'));
  const trustList = encodeSequence(
    encodeSequence(encodeOid('catalogList')),
    encodeDer(4, Buffer.alloc(16, 1)),
    issueTime,
    encodeAlgorithm('listMember'),
    encodeSequence(member),
  );
  const signedData = encodeSequence(
    encodeDer(2, Buffer.of(1)),
    encodeDer(0x31),
    encodeSequence(encodeOid('trustList'), encodeDer(0xa0, trustList)),
    encodeDer(0x31),
  );
  return encodeSequence(encodeOid('signedData'), encodeDer(0xa0, signedData));
}
