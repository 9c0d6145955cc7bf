// Written by scripts/known-classes.js.

/** The fingerprints of TF.js's classes, in each version of them that our shaders are checked against. */
export const KNOWN_CLASSES = new Set(
  `
11sysze- 1241d6a- 1360o87- 16lmglh- 16qqfqv- 1g9pqkh- 1qfp6k2- 1taafhu- 1ugvcs8- 8st63a-1
9ikbt9-6 boamkk-t d1qw93-1 d6h0j6-d dyohaq-4 om1std-1 pwmnge-1 q77g3i-1 urbos-3y z0kkl0-u`.split(
    /\s/,
  ),
);
