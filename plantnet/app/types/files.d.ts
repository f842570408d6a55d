/** Each of the exported app's files with its hash, which the export gives the service worker. */
declare const FILES: Record<string, string>;
