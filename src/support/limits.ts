/** The largest frame that is forwarded and stored. */
export const FRAME_LIMIT_BYTES = 128 * 1024 * 1024;
export const FRAME_LIMIT_TEXT = '128 MiB';
