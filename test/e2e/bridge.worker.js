import * as tf from '@tensorflow/tfjs';
import { setWasmPaths } from '@tensorflow/tfjs-backend-wasm';
import { bridge } from '../../dist/esm/src/bridge.js';
import { answerer, read } from '../support/bridge.js';
import { sample } from '../support/corpus.js';
import { CONV_INPUT, convNet } from '../support/models.js';
import { countPrograms } from '../support/spy.js';

globalThis.tf = tf;
setWasmPaths('/node_modules/@tensorflow/tfjs-backend-wasm/dist/');
await tf.setBackend('webgl');
const model = convNet();
const run = async () => ({
  answerer: answerer(),
  ...(await countPrograms(() => [...read(() => model.predict(sample(CONV_INPUT)))[0]])),
});
const { via, warmed } = await bridge(model);
const early = await run();
const { warnings } = await warmed;
postMessage({ via, warnings, early, late: await run() });
