import { STORE_LIMITS } from './limits.js';

interface Row {
  key: IDBValidKey;
  usedAt: number;
  bytes: number;
}

function rowsOf(records: IDBObjectStore, version: number): Promise<Row[]> {
  const request = records.openCursor();
  const rows: Row[] = [];
  return new Promise((resolve, reject) => {
    request.onerror = () => reject(request.error);
    request.onsuccess = () => {
      if (!request.result) return resolve(rows);
      const { key, value } = request.result;
      const row = { key, usedAt: +value?.usedAt || 0, bytes: +value?.bytes || 0 };
      if (!(value?.version > version)) rows.push(row);
      request.result.continue();
    };
  });
}

/** Deletes the least recently used records, but none newer than `version`, down to the limits. */
export async function prune(records: IDBObjectStore, version: number): Promise<void> {
  const rows = await rowsOf(records, version);
  let total = 0;
  rows.sort((a, b) => b.usedAt - a.usedAt);
  rows.forEach(({ key, bytes }, index) => {
    total += bytes;
    if (index >= STORE_LIMITS.records || total > STORE_LIMITS.bytes) records.delete(key);
  });
}
