import karma from 'karma';
import { root } from './setup.js';

/** Runs a Karma configuration once, and gives its counts. A browser that dies counts as a failure. */
async function runKarma(file) {
  const config = await karma.config.parseConfig(
    root + file,
    {},
    { promiseConfig: true, throwErrors: true },
  );
  return new Promise((resolve) => {
    let counts = { success: 0, failed: 0 };
    const server = new karma.Server(config, (code) =>
      resolve({ passed: counts.success, failed: counts.failed || (code ? 1 : 0) }),
    );
    server.on('run_complete', (_, results) => (counts = results)).start();
  });
}

// Karma's plug-ins keep state, so each browser gets a process of its own.
process.send(await runKarma('karma.conf.js'), () => process.exit());
