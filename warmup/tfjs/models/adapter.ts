import type { Tensor } from '../engine.js';

export interface InputSpec {
  name: string;
  /** Other names by which the app may know it. */
  aliases: string[];
  /** -1 marks a free dimension. Absent where even the rank is unknown. */
  shape?: number[];
  /** Sizes that the model suggests for its free dimensions, and does not insist on. */
  defaultShape?: number[];
  dtype: string;
}

/** Runs one synchronous piece of a model when there is room for it. It may run `work` again. */
export type Step = <T>(work: () => T) => Promise<T>;

/** The part of an adapter that stepping needs. */
export type Steppable = Pick<ModelAdapter, 'inputs' | 'pure' | 'isDisposed' | 'run'> & {
  readonly model?: object;
};

/** What a warm-up needs from a GraphModel or a LayersModel. */
export interface ModelAdapter {
  readonly model: object;
  readonly inputs: InputSpec[];
  /** About how many steps a run takes. */
  readonly steps: number;
  /** False where the model's internals are not as we expect, so that it runs in one piece. */
  readonly steppable: boolean;
  /** Whether it is made only of built-in parts that keep nothing and branch on nothing. */
  readonly pure: boolean;
  weights(): Tensor[];
  isDisposed(): boolean;
  hasOutput(name: string): boolean;
  /** The same text for the same architecture, whatever the weights. */
  describe(): string;
  /** The app's own synchronous call. It gives nothing for a dynamic graph, which has none. */
  predict(inputs: Tensor[], outputs?: string[]): Tensor[] | undefined;
  /**
   * Does what the app's own call would, a step at a time. `inputs` are in the order of the specs.
   * With `abridged`, a long sequence is run only in part, so the results have only the right shapes.
   */
  run(step: Step, inputs: Tensor[], outputs?: string[], abridged?: boolean): Promise<Tensor[]>;
}
