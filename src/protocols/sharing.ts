/** What importing, scrubbing, cutting and reporting need to know about a protocol. */
export type Sharing = Record<string, never>;
