// Finds an installed browser, and gives the settings with which to start it.

import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export type BrowserName = 'chromium' | 'firefox';

const KNOWN = {
  chromium: {
    setting: 'CHROME_BIN',
    commands: ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable', 'chrome'],
    mac: ['Google Chrome.app/Contents/MacOS/Google Chrome', 'Chromium.app/Contents/MacOS/Chromium'],
    windows: ['Google/Chrome/Application/chrome.exe', 'Microsoft/Edge/Application/msedge.exe'],
  },
  firefox: {
    setting: 'FIREFOX_BIN',
    commands: ['firefox', 'firefox-esr'],
    mac: ['Firefox.app/Contents/MacOS/firefox'],
    windows: ['Mozilla Firefox/firefox.exe'],
  },
};

export function findCommand(name: string): string | undefined {
  const file = process.platform === 'win32' ? `${name}.exe` : name;
  const folders = process.env.PATH?.split(delimiter) ?? [];
  return folders.map((folder) => join(folder, file)).find(existsSync);
}

/** Looks in `CHROME_BIN` or `FIREFOX_BIN`, then on the PATH, then in the usual folders. */
export function findBrowser(name: BrowserName): string | undefined {
  const { setting, commands, mac, windows } = KNOWN[name];
  const chosen = process.env[setting];
  if (chosen) {
    const path = existsSync(chosen) ? chosen : findCommand(chosen);
    if (!path) throw new Error(`${setting} is "${chosen}", but there is no such program.`);
    return path;
  }
  const roots = ['PROGRAMFILES', 'PROGRAMFILES(X86)', 'LOCALAPPDATA'].map((n) => process.env[n]);
  return [
    ...commands.map(findCommand),
    ...mac.map((app) => join('/Applications', app)),
    ...roots.flatMap((root) => (root ? windows.map((file) => join(root, file)) : [])),
  ].find((path) => path && existsSync(path));
}

export const hasDisplay = (): boolean =>
  process.platform !== 'linux' || !!(process.env.DISPLAY ?? process.env.WAYLAND_DISPLAY);

export const FIREFOX_PREFS = { 'webgl.force-enabled': true };

/** With `software`, Chromium needs no display: it draws WebGL and WebGPU with SwiftShader. */
export function chromiumArgs(software: boolean): string[] {
  return [
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
    '--disable-quic',
    '--no-first-run',
    '--ignore-gpu-blocklist',
    ...(software
      ? ['--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--enable-unsafe-webgpu']
      : process.platform === 'linux'
        ? ['--use-angle=gl']
        : []),
    // Chromium refuses to start as root with its sandbox on.
    ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
  ];
}
