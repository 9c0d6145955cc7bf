export { bridge, type Bridge, type BridgeOptions } from './bridge/bridge.js';
