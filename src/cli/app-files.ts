import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { dirname, extname, join, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { readBytes } from './read.js';

/** A browser refuses these files under any other type. */
const TYPES: Record<string, string> = {
  '.js': 'text/javascript',
  '.mjs': 'text/javascript',
  '.json': 'application/json',
  '.wasm': 'application/wasm',
};

/** The app's module, and the files of the project that it imports or fetches. */
export class AppFiles {
  /** The files that have been read, which are inputs of the recording. */
  readonly sources: URL[];
  /** The files that were asked for in vain. A browser does not say which import failed. */
  readonly absent: string[] = [];
  /** The paths on the server of the module and of its folder. */
  readonly modulePath: string;
  readonly folderPath: string;
  readonly #module: string;
  readonly #root: string;
  /** No other program on this machine can guess it, and so read the project. */
  readonly #prefix = `/${randomUUID()}/`;

  private constructor(module: string) {
    const isInProject = module.startsWith(process.cwd() + sep);
    this.#module = module;
    this.#root = isInProject ? process.cwd() : dirname(module);
    const parts = relative(this.#root, module).split(sep).map(encodeURIComponent);
    this.modulePath = this.#prefix + parts.join('/');
    this.folderPath = this.modulePath.replace(/[^/]*$/, '');
    this.sources = [pathToFileURL(module)];
  }

  static async around(module: string): Promise<AppFiles> {
    await readBytes(pathToFileURL(module));
    return new AppFiles(resolve(module));
  }

  /** Gives nothing for a URL that names no file within the root. */
  async read(url: string): Promise<{ body: Uint8Array; type?: string } | undefined> {
    if (!url.startsWith(this.#prefix)) return;
    let file = url.slice(this.#prefix.length).split('?')[0];
    try {
      file = join(this.#root, decodeURIComponent(file));
      if (relative(this.#root, file).split(sep)[0] === '..') return;
      const body = await readFile(file);
      this.sources.push(pathToFileURL(file));
      return { body, type: TYPES[file === this.#module ? '.js' : extname(file)] };
    } catch {
      this.absent.push(file);
    }
  }
}
