import { updateRecord, type Change } from '../../cache/store.js';

/**
 * Gives a function that sees to it that `change` is stored. A change is worked out only when its
 * transaction runs, so calls until then share one. And whatever uses the store after a call comes
 * after that transaction. There is no report left to warn in, so a failure only ends the writing.
 */
export function lazyWriter(key: string, change: Change): () => void {
  let isPending = false;
  return () => {
    if (isPending) return;
    isPending = true;
    const inTurn: Change = (old) => ((isPending = false), change(old));
    updateRecord(key, inTurn).catch(() => (isPending = true));
  };
}
