// Brings a fresh clone to where it can run. It imports no package, since none may be installed yet.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findWebkit } from './webkit.js';

export const root = fileURLToPath(new URL('..', import.meta.url));

const GL_PACKAGES = 'libgl1-mesa-dri libegl1 libgl1 libgles2 libegl-mesa0 libpci3'.split(' ');
/** The second lets it play a video. */
const WEBKIT_PACKAGES = ['webkit2gtk-driver', 'gstreamer1.0-plugins-bad'];
export const NO_WEBKIT = `WebKit is left out: it needs Linux and Debian's ${WEBKIT_PACKAGES[0]}, or WEBKIT_BIN.`;
const DISPLAY_PACKAGES = ['xvfb', 'xauth'];
const BROWSERS = {
  firefox: { debian: 'firefox-esr', setting: 'FIREFOX_BIN', commands: ['firefox', 'firefox-esr'] },
  chromium: {
    debian: 'chromium',
    setting: 'CHROME_BIN',
    commands: ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable', 'chrome'],
  },
};

function run(command, args) {
  // On Windows npm is a batch file. The arguments are all our own constants.
  const shell = process.platform === 'win32';
  return spawnSync(command, args, { cwd: root, stdio: 'inherit', shell }).status === 0;
}

function stop(message) {
  console.error(message);
  process.exit(1);
}

export const changedAt = (path) => statSync(root + path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

export function installPackages() {
  if (changedAt('node_modules/.package-lock.json') >= changedAt('package-lock.json')) return;
  if (!run('npm', ['ci', '--ignore-scripts', '--include=dev'])) stop('npm ci failed.');
}

export function buildLibrary() {
  installPackages();
  if (!run('npm', ['run', '--silent', 'build'])) stop('The build failed.');
}

const aptInstall = (packages) =>
  `apt-get install -qqy --no-install-recommends ${[...packages, ...GL_PACKAGES].join(' ')}`;

/** The library has a fuller search for browsers, but only once it is built. */
const isOnPath = (command) =>
  process.env.PATH.split(delimiter).some((folder) => existsSync(join(folder, command)));

export const hasXvfb = () => process.platform === 'linux' && isOnPath('Xvfb');
const hasWebkit = () => !!findWebkit() && isOnPath('WebKitWebDriver');

/** On Debian, installs what seems to be missing. WebKit goes last, since the rest must not fail with it. */
async function installFromDebian({ anyBrowser, webkit }) {
  if (process.platform !== 'linux' || !isOnPath('apt-get')) return;
  const { env } = process;
  const lacking = Object.values(BROWSERS).filter(
    (it) => !env[it.setting] && !it.commands.some(isOnPath),
  );
  // Where one will do, it is Chromium, and only if there is neither.
  const browsers = lacking.slice(+anyBrowser).map(({ debian }) => debian);
  const hasDisplay = env.DISPLAY ?? env.WAYLAND_DISPLAY ?? hasXvfb();
  const lists = [
    [...browsers, ...(hasDisplay ? [] : DISPLAY_PACKAGES)],
    webkit && !hasWebkit() ? WEBKIT_PACKAGES : [],
  ].filter(({ length }) => length);
  if (lists.length) await installDebianPackages(lists);
}

/** Installs each list in turn, and stops at the first that fails. */
export async function installDebianPackages(lists) {
  const script = ['apt-get update -qq', ...lists.map(aptInstall)].join(' && ');
  const command = ['env', 'DEBIAN_FRONTEND=noninteractive', 'sh', '-c', script];
  if (process.getuid() !== 0) command.unshift('sudo', '-n');
  const child = spawn(command[0], command.slice(1), { stdio: ['ignore', 'ignore', 'inherit'] });
  console.log(`Installing ${lists.flat().join(', ')}.`);
  // What is still missing afterwards is reported then.
  await once(child, 'exit').catch(() => {});
}

function stopForLackOf(packages) {
  const command =
    {
      darwin: 'brew install --cask firefox google-chrome',
      win32: 'winget install Mozilla.Firefox Google.Chrome',
    }[process.platform] ?? `sudo apt-get update && sudo ${aptInstall(packages)}`;
  stop(
    `Missing: ${packages.join(', ')}. Set CHROME_BIN and FIREFOX_BIN, or run:\n\n  ${command}\n`,
  );
}

/** Starts Xvfb on a free display, and gives that. It ends when we do. */
export async function startDisplay() {
  const args = ['-displayfd', '3', '-screen', '0', '1280x900x24', '-nolisten', 'tcp'];
  const server = spawn('Xvfb', args, { stdio: ['ignore', 'ignore', 'ignore', 'pipe'] });
  const failed = () => stop('Xvfb did not start.');
  server.once('exit', failed);
  const [number] = await once(server.stdio[3], 'data');
  server.off('exit', failed).unref();
  server.stdio[3].unref();
  process.on('exit', () => server.kill());
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));
  return `:${`${number}`.trim()}`;
}

/**
 * Installs packages and browsers, builds, and makes sure of a display. With `anyBrowser`, one
 * browser is enough. With `webkit`, that is installed too if it can be. Gives the browsers that
 * there are, and whether the display is a real one.
 */
export async function setUp({ anyBrowser = false, webkit = false, build = true } = {}) {
  const installing = installFromDebian({ anyBrowser, webkit });
  if (build) buildLibrary();
  else installPackages();
  await installing;
  const { findBrowser, hasDisplay } = await import('../dist/esm/src/cli/browser.js');
  const names = ['chromium', 'firefox'];
  const wanted = anyBrowser ? [names.find(findBrowser) ?? names[0]] : names;
  const missing = wanted.filter((name) => !findBrowser(name)).map((name) => BROWSERS[name].debian);
  const realDisplay = hasDisplay();
  if (!realDisplay && !hasXvfb()) missing.push(...DISPLAY_PACKAGES);
  if (missing.length) stopForLackOf(missing);
  if (!realDisplay) process.env.DISPLAY = await startDisplay();
  return {
    browsers: [...names.filter(findBrowser), ...(hasWebkit() ? ['webkit'] : [])],
    realDisplay,
  };
}
