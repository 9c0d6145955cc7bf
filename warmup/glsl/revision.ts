/** In each of our shaders, and in none of TF.js's. */
export const MARK = '// tfjs-warmup';
