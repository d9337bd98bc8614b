import type { Sharing } from '../../sharing.js';

export const sharing: Sharing = {};
