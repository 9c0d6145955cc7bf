import { randomUUID } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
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

  /** What the site serves at `/`. */
  readonly #publicDir?: string;
  /** The URLs of that folder can be guessed, so only a request with this cookie, which our page gets, reads it. */
  readonly cookie = `recording=${randomUUID()}`;

  private constructor(module: string, publicDir?: string) {
    this.#publicDir = publicDir;
    const isInProject = module.startsWith(process.cwd() + sep);
    this.#module = module;
    this.#root = isInProject ? process.cwd() : dirname(module);
    const parts = relative(this.#root, module).split(sep).map(encodeURIComponent);
    this.modulePath = this.#prefix + parts.join('/');
    this.folderPath = this.modulePath.replace(/[^/]*$/, '');
    this.sources = [pathToFileURL(module)];
  }

  static async around(module: string, publicDir?: string): Promise<AppFiles> {
    await readBytes(pathToFileURL(module));
    if (publicDir !== undefined && !(await stat(publicDir).catch(() => undefined))?.isDirectory()) {
      throw new Error(`--public-dir names ${publicDir}, which is not a folder.`);
    }
    return new AppFiles(resolve(module), publicDir && resolve(publicDir));
  }

  /** Gives nothing for a URL that names no file within the project or the public folder. */
  async read(url: string, cookies = ''): Promise<{ body: Uint8Array; type?: string } | undefined> {
    const isInProject = url.startsWith(this.#prefix);
    if (!isInProject && (!cookies.includes(this.cookie) || url === '/favicon.ico')) return;
    const root = isInProject ? this.#root : this.#publicDir;
    let file = url.slice(isInProject ? this.#prefix.length : 1).split('?')[0];
    if (!root) return void this.absent.push(`/${file} (with no --public-dir)`);
    try {
      file = join(root, decodeURIComponent(file));
      if (relative(root, file).split(sep)[0] === '..') return;
      const body = await readFile(file);
      this.sources.push(pathToFileURL(file));
      return { body, type: TYPES[file === this.#module ? '.js' : extname(file)] };
    } catch {
      this.absent.push(file);
    }
  }
}
