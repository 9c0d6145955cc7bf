// The markers that identify our shaders, and the revision of their texts.
import type { Environment } from '../manifest.js';

/** A comment that is in each of our shaders, and in none of TF.js's. */
export const MARK = '// tfjs-warmup';
export const SPECIALISED_MARK = '// tfjs-warmup specialised';

/** Changes whenever the text of any shader of ours may have changed. `npm run renew-shaders` writes it. */
export const REVISION = '92627c7e';

/** Whether a manifest's programs are of use to this release. No op would draw with another revision's texts. */
export const isCurrent = ({ genericShaders, shaderRevision }: Environment): boolean =>
  !genericShaders || shaderRevision === REVISION;
