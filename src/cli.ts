export * from './cli/browser.js';
