import { hash } from '../util/hash.js';

/** Code without its comments and spaces, which differ between builds of TF.js. */
export const squash = (code: string): string => code.replace(/\/\/.*|\s+/g, '');

/** A short hash that identifies a piece of TF.js's shader code, whichever build wrote it. */
export const fingerprint = (code: string): string => hash(squash(code)).slice(0, 8);
