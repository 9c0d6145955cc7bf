// WebKitGTK's MiniBrowser, through WebDriver. It has the part of Puppeteer's interface that we use.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const START_TRIES = 300;

/** Looks in `WEBKIT_BIN`, and then where Linux distributions put it, which is not on the PATH. */
export function findWebkit() {
  if (process.env.WEBKIT_BIN || process.platform !== 'linux') return process.env.WEBKIT_BIN;
  const folders = ['/usr/libexec', ...readdirSync('/usr/lib').map((name) => `/usr/lib/${name}`)];
  return folders.map((folder) => `${folder}/webkit2gtk-4.1/MiniBrowser`).find(existsSync);
}

/** Keeps WebKit out of the user's folders, and from looking for a desktop's services. */
export const webkitEnvironment = (folder) => ({
  XDG_DATA_HOME: folder,
  XDG_CONFIG_HOME: folder,
  NO_AT_BRIDGE: '1',
  GSETTINGS_BACKEND: 'memory',
});

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** `fetch` would give up on a script that runs for five minutes. */
async function send(url, method, body) {
  const [response] = await once(request(url, { method }).end(JSON.stringify(body)), 'response');
  const { value } = await json(response);
  if (response.statusCode !== 200) throw new Error(`WebKit: ${value.error}: ${value.message}`);
  return value;
}

/** An automated session keeps its storage in memory, so none of that outlives the browser. */
export async function launchWebkit({ env, timeoutMs }) {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const args = [`--port=${port}`, '--host=127.0.0.1'];
  // In a group of its own, so that the browser's processes can be ended with it.
  const driver = spawn('WebKitWebDriver', args, { env, stdio: 'ignore', detached: true });
  await once(driver, 'spawn');
  const stop = () => driver.exitCode === null && process.kill(-driver.pid, 'SIGKILL');
  process.once('exit', stop);

  const isUp = () => send(`${origin}/status`, 'GET').catch(() => false);
  for (let tries = 0; tries < START_TRIES && !(await isUp()); tries++) await sleep(100);
  const alwaysMatch = {
    'webkitgtk:browserOptions': { binary: findWebkit(), args: ['--automation'] },
    timeouts: { script: timeoutMs },
  };
  const session = await send(`${origin}/session`, 'POST', { capabilities: { alwaysMatch } });
  const command = (path, body, method = 'POST') =>
    send(`${origin}/session/${session.sessionId}${path}`, method, body);
  const home = await command('/window', undefined, 'GET');

  // A session has one current window, so commands take turns.
  let last = Promise.resolve();
  function inWindow(handle, ...call) {
    const result = last.then(() => command('/window', { handle })).then(() => command(...call));
    last = result.catch(() => {});
    return result;
  }

  const browser = {
    version: async () => `WebKitGTK/${session.capabilities.browserVersion}`,
    async newPage() {
      const { handle } = await inWindow(home, '/window/new', { type: 'window' });
      return {
        browser: () => browser,
        goto: (url) => inWindow(handle, '/url', { url }),
        evaluate: (run, ...args) =>
          inWindow(handle, '/execute/sync', { script: `return (${run})(...arguments)`, args }),
        close: () => inWindow(handle, '/window', undefined, 'DELETE'),
      };
    },
    async close() {
      await command('', undefined, 'DELETE').catch(() => {});
      process.off('exit', stop);
      stop();
    },
  };
  return browser;
}
