/** A zip archive with no compression, which photos would not gain from. */

/** @typedef {{name: string, content: Blob}} Entry */
/** @typedef {[bytes: 2 | 4, value: number]} Field */

const UTF8_NAMES = 0x800;
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

/** The archive refers to its entries' blobs, and copies none into memory. @param {Entry[]} entries */
export async function zip(entries) {
  const bytes = entries.reduce((sum, entry) => sum + entry.content.size + 1000, 0);
  if (bytes >= 2 ** 32 || entries.length >= 2 ** 16) {
    throw new RangeError("One download holds at most 4 GB. Download a plot at a time.");
  }
  const files = [];
  const directory = [];
  let offset = 0;
  for (const { name, content } of entries) {
    const encoded = new TextEncoder().encode(name);
    const shared = describe(await crc32(content), content.size, encoded.length);
    const header = pack([[4, 0x04034b50], ...shared]);
    files.push(header, encoded, content);
    directory.push(
      pack([[4, 0x02014b50], [2, 20], ...shared, [2, 0], [2, 0], [2, 0], [4, 0], [4, offset]]),
      encoded,
    );
    offset += header.length + encoded.length + content.size;
  }
  const count = entries.length;
  const listed = new Blob(directory);
  const end = pack([[4, 0x06054b50], [4, 0], [2, count], [2, count], [4, listed.size], [4, offset], [2, 0]]);
  return new Blob([...files, listed, end], { type: "application/zip" });
}

/**
 * The fields that a file's header and its line in the directory have in common.
 * @param {number} crc @param {number} size @param {number} nameLength @returns {Field[]}
 */
function describe(crc, size, nameLength) {
  const now = new Date();
  const time = (now.getHours() << 11) | (now.getMinutes() << 5);
  const date = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();
  return [[2, 20], [2, UTF8_NAMES], [2, 0], [2, time], [2, date], [4, crc], [4, size], [4, size], [2, nameLength], [2, 0]];
}

/** Little-endian. @param {Field[]} fields */
function pack(fields) {
  const bytes = [];
  for (const [length, value] of fields) {
    for (let place = 0; place < length; place++) bytes.push(value >>> (8 * place));
  }
  return Uint8Array.from(bytes);
}

/** @param {Blob} content */
async function crc32(content) {
  const bytes = new Uint8Array(await content.arrayBuffer());
  let crc = -1;
  for (let i = 0; i < bytes.length; i++) crc = CRC_TABLE[(crc ^ bytes[i]) & 255] ^ (crc >>> 8);
  return ~crc;
}
