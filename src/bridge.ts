// The entry point of the bridge, which is a bundle of its own so that other apps need not load it.

export { bridge, type Bridge, type BridgeOptions } from './bridge/bridge.js';
