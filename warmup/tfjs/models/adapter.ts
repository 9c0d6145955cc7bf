// The interface through which a warm-up runs a model, whichever kind of TF.js model it is.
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

/**
 * Runs one synchronous piece of a model when the pacer allows. If `work` is interrupted, it is run
 * again.
 */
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
  /**
   * True if the model has only built-in parts that keep no state and do not branch on values, so
   * that it can be dry-run.
   */
  readonly pure: boolean;
  weights(): Tensor[];
  isDisposed(): boolean;
  hasOutput(name: string): boolean;
  /** Returns a text that identifies the architecture, whatever the weights' values. */
  describe(): string;
  /**
   * Makes the synchronous call that the app would. Returns undefined for a dynamic graph, which
   * runs only asynchronously.
   */
  predict(inputs: Tensor[], outputs?: string[]): Tensor[] | undefined;
  /**
   * Does what the app's own call would, a step at a time. `inputs` are in the order of the specs.
   * With `abridged`, a long sequence is run only in part, so the results have only the right shapes.
   */
  run(step: Step, inputs: Tensor[], outputs?: string[], abridged?: boolean): Promise<Tensor[]>;
}
