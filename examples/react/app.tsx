import type { GraphModel } from '@tensorflow/tfjs-converter';
import { randomUniform, tidy, type Tensor } from '@tensorflow/tfjs-core';
import { useState, type ReactNode } from 'react';
import { useWarmModel } from './use-warm-model.js';

async function score(model: GraphModel): Promise<number[]> {
  const scores = tidy(() => model.predict(randomUniform([1, 64, 64, 1])) as Tensor);
  try {
    return [...(await scores.data())];
  } finally {
    scores.dispose();
  }
}

function Classifier(): ReactNode {
  const { model, progress, error } = useWarmModel('/models/human/emotion.json');
  const [scores, setScores] = useState<number[]>();

  if (error) return <p role="alert">{error.message}</p>;
  if (!model) return <progress aria-label="Getting ready" value={progress} />;
  return (
    <p>
      <button onClick={() => score(model).then(setScores)}>Classify</button>
      <output>{scores ? `Ready: ${scores.length} values` : 'Ready'}</output>
    </p>
  );
}

export function App(): ReactNode {
  const [isShown, setIsShown] = useState(true);
  return (
    <>
      <label>
        <input type="checkbox" checked={isShown} onChange={() => setIsShown(!isShown)} />
        Show the classifier
      </label>
      {isShown && <Classifier />}
    </>
  );
}
