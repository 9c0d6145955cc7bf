import { randomUUID } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { dirname, extname, join, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { readBytes } from './read.js';

/** The MIME types of the files that a browser imports or compiles only under the right type. */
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
  /**
   * The requested files that could not be read. An error names the last, since a browser does not
   * say which import failed.
   */
  readonly absent: string[] = [];
  /** The paths on the server of the module and of its folder. */
  readonly modulePath: string;
  readonly folderPath: string;
  readonly #module: string;
  readonly #root: string;
  /**
   * The URL prefix of the project's files. It is random, so that another local program cannot guess
   * it and read the project through our server.
   */
  readonly #prefix = `/${randomUUID()}/`;

  /** The folder that the app's site serves at `/`. */
  readonly #publicDir?: string;
  /**
   * The cookie that a request needs to read the public folder, whose URLs can be guessed. It is
   * sent with the recording page.
   */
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

  /** Throws if the module cannot be read, or if `publicDir` is not a folder. */
  static async around(module: string, publicDir?: string): Promise<AppFiles> {
    await readBytes(pathToFileURL(module));
    if (publicDir !== undefined && !(await stat(publicDir).catch(() => undefined))?.isDirectory()) {
      throw new Error(`--public-dir names ${publicDir}, which is not a folder.`);
    }
    return new AppFiles(resolve(module), publicDir && resolve(publicDir));
  }

  /**
   * Reads the file that a URL names. Gives `undefined` unless the file is in the project or the
   * public folder.
   */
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
