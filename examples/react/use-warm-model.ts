// These imports only register things, so a server may load this file. Effects never run there.
import '@tensorflow/tfjs-backend-cpu';
import '@tensorflow/tfjs-backend-webgl';
import { loadGraphModel, type GraphModel } from '@tensorflow/tfjs-converter';
import { useEffect, useState } from 'react';
import { warmup } from 'tfjs-warmup';

export interface WarmModel {
  /** From 0 to 1. */
  progress: number;
  /** Set once the model is warm. It is disposed when the component unmounts or the URL changes. */
  model?: GraphModel;
  error?: Error;
}

export function useWarmModel(url: string): WarmModel {
  const [state, setState] = useState<WarmModel>({ progress: 0 });

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const update = (next: WarmModel): void => {
      if (!signal.aborted) setState(next);
    };

    const loading = loadGraphModel(url, { requestInit: { signal } });
    warmup(loading, {
      key: url,
      signal,
      onProgress: ({ fraction }) => update({ progress: fraction }),
    }).then(
      ({ value: model }) => update({ progress: 1, model }),
      (error: Error) => update({ progress: 0, error }),
    );

    return () => {
      controller.abort();
      setState({ progress: 0 });
      // An aborted warm-up never hands the model over, so it is disposed through its own promise.
      loading.then(
        (model) => model.dispose(),
        () => {}, // A download that failed has left nothing to dispose.
      );
    };
  }, [url]);

  return state;
}
