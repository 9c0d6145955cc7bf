import { hash } from '../util/hash.js';

/** Code without its comments and spaces, which differ between builds of TF.js. */
export const squash = (code: string): string => code.replace(/\/\/.*|\s+/g, '');

export const fingerprint = (code: string): string => hash(squash(code)).slice(0, 8);
