/** What a file says of itself. */

/* global ExifReader */
import "../vendor/exifreader.js";

/**
 * @typedef {object} Tags
 * @property {boolean} isJpeg
 * @property {boolean} isHeic
 * @property {boolean} isDisplayP3
 * @property {boolean} isPlainPng a PNG with no colour profile
 * @property {number} orientation
 * @property {import("../types.js").Origin} origin
 */

const EXIF_TIME = /^([1-9]\d{3}):(\d\d):(\d\d) (\d\d:\d\d:\d\d)/;
const ZONE = /^[+-]\d\d:\d\d$/;

/** @param {ArrayBuffer} content @returns {Tags} */
export function readTags(content) {
  const { exif, gps, icc } = load(content);
  const start = String.fromCharCode(...new Uint8Array(content.slice(0, 4096)));
  return {
    isJpeg: start.startsWith("\xff\xd8"),
    isHeic: start.startsWith("ftyp", 4),
    isPlainPng: start.startsWith("PNG", 1) && !start.includes("iCCP"),
    isDisplayP3: /P3/.test(icc?.["ICC Description"]?.description ?? ""),
    orientation: Number(exif?.Orientation?.value ?? 1),
    origin: {
      time: timeOf(exif?.DateTimeOriginal?.description, exif?.OffsetTimeOriginal?.description),
      ...placeOf(gps?.Latitude, gps?.Longitude),
    },
  };
}

/** @param {ArrayBuffer} content @returns {Partial<import("exifreader").ExpandedTags>} */
function load(content) {
  try {
    return ExifReader.load(content, { expanded: true });
  } catch {
    return {}; // a photo with broken tags is still a photo
  }
}

/** ISO 8601, as plantnet/photos/origin.py writes it. */
function timeOf(written = "", zone = "") {
  const [, year, month, day, clock] = EXIF_TIME.exec(written) ?? [];
  return year ? `${year}-${month}-${day}T${clock}${ZONE.test(zone) ? zone : ""}` : null;
}

/** A phone with no fix, or one that withholds it, writes zeros. */
function placeOf(latitude = NaN, longitude = NaN) {
  const onEarth = Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180;
  if (!onEarth || (latitude === 0 && longitude === 0)) return { latitude: null, longitude: null };
  return { latitude: Number(latitude.toFixed(6)), longitude: Number(longitude.toFixed(6)) };
}
