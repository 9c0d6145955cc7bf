// The site has one record for each backend. It holds what the site's pages have drawn with, which is the best
// guess at what a page will need before any model has arrived.
import type { Environment, Manifest } from '../warmup/manifest.js';
import { mergeManifests, sameEnvironment } from './merge.js';
import { StoredRecord, type Access } from './record.js';
import { PAGE_KEYS, recentManifests, SITE_KEYS } from './store.js';

/**
 * Merges the per-page records that an older version of this library may have left. The result
 * stands in for the site's record until that is first written.
 */
async function mergedPages(environment: Environment): Promise<Manifest | undefined> {
  const pages = await recentManifests(Infinity, PAGE_KEYS).catch(() => []);
  return pages
    .filter((page) => sameEnvironment(page.environment, environment))
    .reduceRight<Manifest | undefined>((older, page) => mergeManifests(older, page), undefined);
}

export function openSiteRecord(environment: Environment, access: Access): StoredRecord | undefined {
  // No call asked for this record, so trouble with the store is not worth a warning.
  const quietly = { isAllowed: access.isAllowed, warn() {} };
  return StoredRecord.open(SITE_KEYS + environment.backend, quietly, () =>
    mergedPages(environment),
  );
}
