// Opens our IndexedDB database, and runs transactions on it.

import { promisifyRequest, type UseStore } from 'idb-keyval';

const DATABASE = 'tfjs-warmup';
const STORE = 'records';

/**
 * Opens the database. Other code that opens it by name before us leaves it with no object store,
 * and only an upgrade to a higher version can add one.
 */
async function open(version?: number): Promise<IDBDatabase> {
  const request = indexedDB.open(DATABASE, version);
  const hasStore = (): boolean => request.result.objectStoreNames.contains(STORE);
  request.onupgradeneeded = () => hasStore() || request.result.createObjectStore(STORE);
  const database = await promisifyRequest(request);
  if (hasStore()) return database;
  database.close();
  return open(database.version + 1);
}

/**
 * Runs one transaction on a connection of its own. `close` lets a transaction that has begun
 * finish, so it is called at once: no connection is left to block an upgrade or a deletion, even
 * one that opens after its caller has stopped waiting.
 */
export const transact: UseStore = async (mode, use) => {
  const database = await open();
  try {
    return use(database.transaction(STORE, mode).objectStore(STORE));
  } finally {
    database.close();
  }
};
