#!/usr/bin/env node
// The `tfjs-warmup` command: parses the command line, runs a subcommand and sets the exit code.

import { parseArgs } from 'node:util';
import { messageOf } from '../warmup/error.js';
import { inspect } from './cli/inspect.js';
import { record } from './cli/record.js';
import { brief, printable, UsageError } from './cli/terminal.js';
import { VERSION } from './version.js';

const RECORD_HELP = `tfjs-warmup record [model.json or URL] -o <manifest.json> [options]

Warms a model in an installed browser, and writes the shaders that it needed.
It uses the TF.js and the puppeteer-core that are installed in this project.

  -o, --out FILE      where to write the manifest
  --shape SHAPE       the input of one run, as 1,224,224,3; for several inputs,
                      as "ids=1,128 mask=1,128"; may be repeated. A scalar is "" or rate=
  --input NAME=VALUE  a sample for an input: JSON such as [[1,2]] or "text", or a
                      file that holds it; may be repeated, once for each input
  --module FILE       an ES module whose default export gets {tf, model} and runs
                      the app's pipeline; the model may then be left out
  --public-dir DIR    the folder that the site serves at /, for a module that loads
                      URLs such as /models/model.json
  --backend NAME      webgl, the default, or webgpu
  --check             write nothing, and fail if FILE of -o is missing or out of date
  --output-node NAME  an output that the app asks for; may be repeated
  --browser NAME      chromium or firefox; CHROME_BIN and FIREFOX_BIN give their paths
  --stock-shaders     record for an app that passes genericShaders: false`;

const INSPECT_HELP = `tfjs-warmup inspect <manifest.json or URL>

Prints a manifest's environment, its ops with their shapes, and its programs.`;

const HELP = `${RECORD_HELP}\n\n${INSPECT_HELP}

tfjs-warmup --version

Exit codes: 0 for success, 1 for a failure, 2 for a wrong command line.`;

const help = { type: 'boolean', short: 'h' } as const;

function theFile(positionals: string[], what: string): string {
  if (positionals.length === 1) return positionals[0];
  throw new UsageError(`Name one ${what}; ${positionals.length} were given.`);
}

async function main([command, ...args]: string[]): Promise<void> {
  if (command === 'record') {
    const { values, positionals } = parseArgs({
      args,
      allowPositionals: true,
      options: {
        help,
        out: { type: 'string', short: 'o' },
        shape: { type: 'string', multiple: true },
        'output-node': { type: 'string', multiple: true },
        input: { type: 'string', multiple: true },
        module: { type: 'string' },
        'public-dir': { type: 'string' },
        backend: { type: 'string' },
        check: { type: 'boolean' },
        browser: { type: 'string' },
        'stock-shaders': { type: 'boolean' },
      },
    });
    if (values.help) return console.log(RECORD_HELP);
    const isModuleAlone = values.module && !positionals.length;
    return record(isModuleAlone ? undefined : theFile(positionals, 'model'), values);
  }
  if (command === 'inspect') {
    const { values, positionals } = parseArgs({ args, allowPositionals: true, options: { help } });
    return console.log(
      values.help ? INSPECT_HELP : await inspect(theFile(positionals, 'manifest')),
    );
  }
  if (['--version', '-v'].includes(command)) return console.log(VERSION);
  if (['--help', '-h', 'help'].includes(command)) return console.log(HELP);
  throw new UsageError(
    command ? `There is no command "${command}".` : 'Name a command: record or inspect.',
  );
}

// A reader such as `head` may close the pipe early, which is no reason to print a stack trace.
process.stdout.on('error', () => process.exit());

main(process.argv.slice(2)).catch((error: Error & { code?: string }) => {
  const isUsage = error instanceof UsageError || `${error.code}`.startsWith('ERR_PARSE_ARGS');
  const advice = isUsage ? '\nSee tfjs-warmup --help.' : '';
  console.error(`tfjs-warmup: ${printable(brief(messageOf(error)))}${advice}`);
  process.exitCode = isUsage ? 2 : 1;
});
