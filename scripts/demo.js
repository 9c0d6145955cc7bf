// Builds the demo, and says where it is.
import { buildLibrary } from './setup.js';

buildLibrary();
const { buildDemo } = await import('./build-demo.js');
console.log(`Put this folder on any static server: ${buildDemo()}`);
