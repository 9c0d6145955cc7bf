import type { Environment } from '../manifest.js';

/** In each of our shaders, and in none of TF.js's. */
export const MARK = '// tfjs-warmup';
export const SPECIALISED_MARK = '// tfjs-warmup specialised';

/** Changes whenever a text of ours may have. `npm run renew-shaders` writes it. */
export const REVISION = '92627c7e';

/** Whether a manifest's programs are of use to this release. No op asks for another revision's. */
export const isCurrent = ({ genericShaders, shaderRevision }: Environment): boolean =>
  !genericShaders || shaderRevision === REVISION;
