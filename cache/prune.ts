import { promisifyRequest } from 'idb-keyval';
import { INDEX } from './database.js';
import { STORE_LIMITS } from './limits.js';

type Summary = [usedAt: number, bytes: number, version: number];
type Row = [key: IDBValidKey, ...Summary];

function walk<C extends IDBCursor>(
  request: IDBRequest<C | null>,
  summaryOf: (cursor: C) => Summary,
): Promise<Row[]> {
  const rows: Row[] = [];
  return new Promise((resolve, reject) => {
    request.onerror = () => reject(request.error);
    request.onsuccess = () => {
      const cursor = request.result;
      if (!cursor) return resolve(rows);
      rows.push([cursor.primaryKey, ...summaryOf(cursor)]);
      cursor.continue();
    };
  });
}

/**
 * The index tells all without reading a record, but it leaves out damaged ones, and a database
 * that the first release made has none. We add none there. That takes an upgrade, which cannot be
 * called off: while any other connection stays open, such as a frozen tab's, it stalls every later
 * request. Reading the records costs less than that risk, since the store is small.
 */
async function rowsOf(records: IDBObjectStore): Promise<Row[]> {
  if (records.indexNames.contains(INDEX)) {
    const rows = await walk(records.index(INDEX).openKeyCursor(), ({ key }) => key as Summary);
    if (rows.length === (await promisifyRequest(records.count()))) return rows;
  }
  return walk(records.openCursor(), ({ value }) => [
    +value?.usedAt || 0,
    +value?.bytes || 0,
    value?.version,
  ]);
}

/** Deletes the least recently used records, but none newer than `version`, down to the limits. */
export async function prune(records: IDBObjectStore, version: number): Promise<void> {
  const ours = (await rowsOf(records)).filter((row) => !(row[3] > version));
  let total = 0;
  ours.sort((a, b) => b[1] - a[1]);
  ours.forEach(([key, , bytes], index) => {
    total += bytes;
    if (index >= STORE_LIMITS.records || total > STORE_LIMITS.bytes) records.delete(key);
  });
}
