import { shardUrl, type WeightGroup } from '../weights.js';
import { checkFile, checkShards, FileError, isHtml } from './check.js';
import { copyAt, urlsOf, type Entry, type Release } from './release.js';
import type { Server } from './server.js';

/** Waits for all, so that no download is left running, and then throws the first failure. */
async function allAfterSettling<T>(promises: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

const withoutQuery = (url: string): string => url.split('?')[0];

/** One pass over the server's files, on the way to a new release. It asks for each URL once. */
export class Draft {
  /** The copy that each URL has come to: an old one that is still right, or a new download. */
  readonly keys: Release['keys'] = {};
  readonly #server: Server;
  readonly #old: Release;
  readonly #listed: string[];
  readonly #downloads: Map<string, string>;
  readonly #asked = new Map<string, Promise<string>>();

  /** `downloads` has the key of each URL that has been downloaded and is in no release yet. It gains more. */
  constructor(server: Server, old: Release, listed: string[], downloads: Map<string, string>) {
    this.#server = server;
    this.#old = old;
    this.#listed = listed;
    this.#downloads = downloads;
  }

  /** Gets and checks a file and, if it is a model's JSON, its shards. */
  async entryFor(url: string): Promise<Entry> {
    const groups = await this.#groupsOf(url);
    // An app may give each file a query of its own, and list them so.
    const urlOf = (path: string): string => {
      const guess = shardUrl(path, new URL(url)).href;
      if (this.#listed.includes(guess)) return guess;
      return this.#listed.find((each) => withoutQuery(each) === withoutQuery(guess)) ?? guess;
    };
    const entry = { shards: groups.flatMap(({ paths }) => paths.map(urlOf)) };
    try {
      await allAfterSettling(entry.shards.map((shard) => this.#keyFor(shard)));
      if (!this.#isAsBefore(url, entry)) await checkShards(groups, urlOf, (it) => this.#copyOf(it));
      return entry;
    } catch (error) {
      const listed = await this.#listedShards(url, entry, groups, error as FileError);
      if (listed) return { shards: listed };
      throw error;
    }
  }

  /** Whether each of these files is still the server's. If so, there was a moment at which it had them all. */
  async isStillTrue(urls: string[]): Promise<boolean> {
    const answers = await allAfterSettling(
      urls.map((url) => this.#server.stillHas(url, this.keys[url])),
    );
    return answers.every(Boolean);
  }

  #keyFor(url: string): Promise<string> {
    const find = async (): Promise<string> => {
      for (const key of [this.#downloads.get(url), this.#old.keys[url]]) {
        if (key && (await this.#server.stillHas(url, key))) return key;
      }
      const key = await this.#server.download(url);
      this.#downloads.set(url, key);
      return key;
    };
    if (!this.#asked.has(url)) {
      this.#asked.set(
        url,
        find().then((key) => (this.keys[url] = key)),
      );
    }
    return this.#asked.get(url)!;
  }

  async #copyOf(url: string): Promise<Response> {
    const copy = await copyAt(await this.#keyFor(url));
    if (!copy) throw new FileError(url, 'its copy has been deleted', 'failed');
    return copy;
  }

  async #groupsOf(url: string): Promise<WeightGroup[]> {
    const copy = await this.#copyOf(url);
    const before = isHtml(copy) && (await copyAt(this.#old.keys[url]));
    if (before && !isHtml(before)) throw new FileError(url, 'it has become a page', 'unsound');
    return checkFile(url, copy);
  }

  #isAsBefore(url: string, entry: Entry): boolean {
    const { entries, keys } = this.#old;
    return url in entries && urlsOf(url, entry).every((each) => this.keys[each] === keys[each]);
  }

  /**
   * With `weightUrlConverter` or `weightPathPrefix`, a model's shards are not where its JSON says. So where the
   * server has never had them there, they are taken to be the job's other files, if those have exactly the size of its weights.
   */
  async #listedShards(
    url: string,
    { shards: guesses }: Entry,
    groups: WeightGroup[],
    { kind }: FileError,
  ): Promise<string[] | undefined> {
    const isKnown = (guess: string): boolean =>
      guess in this.#old.keys || this.#listed.includes(guess);
    // A shard that is not there gives a 404, or the site's fallback page.
    if ((kind !== 'refused' && kind !== 'unsound') || guesses.some(isKnown)) return undefined;
    const others = this.#listed.filter((each) => each !== url && !/json$/.test(withoutQuery(each)));
    const nameOf = (each: string): string => withoutQuery(each).split('/').pop()!;
    const namesakes = others.filter((each) => guesses.some((it) => nameOf(it) === nameOf(each)));
    const shards = namesakes.length
      ? namesakes
      : others.filter((each) => !/\.(wasm|m?js|txt)$/.test(withoutQuery(each)));
    // This is only for its check, which refuses a page that is served as a shard.
    await allAfterSettling(shards.map((shard) => this.#groupsOf(shard)));
    const all = { paths: shards, weights: groups.flatMap((it) => it.weights) };
    return checkShards(
      [all],
      (shard) => shard,
      (it) => this.#copyOf(it),
    ).then(
      () => shards,
      () => undefined,
    );
  }
}
