/** The version of this library. A test checks that package.json has the same. */
export const VERSION = '1.0.0';
