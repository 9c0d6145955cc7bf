// Warms a layer that loops over a long sequence, without running every time step.
import type { Engine, Tensor } from '../engine.js';
import type { Step } from './adapter.js';

/**
 * A sequence of up to this many time steps runs in full. An abridged run itself takes up to about
 * two groups of steps, commonly of 16 each, so it would save little on a shorter sequence.
 */
const MAX_WHOLE = 64;

/**
 * The fields in which a layer declares its input's shape. TF.js throws or warns if a sequence has
 * another length.
 */
export interface SequenceLayer {
  inputSpec?: { shape?: (number | null)[] }[] | null;
  batchInputShape?: (number | null)[] | null;
}

interface LayerCall {
  layer: SequenceLayer;
  /** The sequence, and then any initial states. */
  args: Tensor[];
  /** What `apply` passes on to the layer. */
  kwargs: { mask?: Tensor | null };
  apply(args: Tensor[]): Tensor[];
}

export const isLong = ({ shape }: Tensor): boolean => shape[1] > MAX_WHOLE;

/**
 * Runs a looping layer on the start of its sequence, and returns outputs of the whole length.
 * TF.js's concat joins the time steps in groups, one step for each texture unit, and then joins the
 * groups. So running one full group and the last group, and joining copies of their outputs, needs
 * the same programs as the whole sequence.
 */
export async function applyAbridged(
  engine: Engine,
  step: Step,
  call: LayerCall,
): Promise<Tensor[]> {
  const length = call.args[0].shape[1];
  const group = await step(() => Number(engine.ENV.get('WEBGL_MAX_TEXTURES_IN_SHADER')));
  const lastGroup = length % group || group;
  const run = (count: number): Promise<Tensor[]> => step(() => applyToStart(engine, call, count));

  const full = await run(group);
  // A last group of one step has a program of its own, which a sequence of one step does not use.
  if (lastGroup === 1) await run(group + 1);
  // This run must differ in length from `full`. An output whose shape then differs too is a
  // sequence, and any other output is a state.
  const other = await run(lastGroup === group ? 2 : lastGroup);

  const lengthen = (output: Tensor, index: number): Tensor => {
    if (output.shape[1] === other[index].shape[1]) return output;
    const groups = Array<Tensor>((length - lastGroup) / group).fill(output);
    groups.push(lastGroup === group ? output : other[index]);
    return engine.runKernel('Concat', groups, { axis: 1 });
  };
  return step(() => full.map(lengthen));
}

/**
 * Applies the layer to the first `count` time steps, with its declared input shape changed to match
 * meanwhile.
 */
function applyToStart(engine: Engine, call: LayerCall, count: number): Tensor[] {
  const { layer, args, kwargs, apply } = call;
  const [sequence, ...states] = args;
  const { inputSpec, batchInputShape } = layer;
  const { mask } = kwargs;
  const withLength = <T>(shape: T[]): (T | number)[] => [shape[0], count, ...shape.slice(2)];
  const start = (x: Tensor): Tensor =>
    engine.runKernel('Slice', { x }, { begin: x.shape.map(() => 0), size: withLength(x.shape) });
  try {
    layer.batchInputShape &&= withLength(layer.batchInputShape);
    layer.inputSpec &&= layer.inputSpec.map((spec, index) =>
      !index && spec?.shape ? { ...spec, shape: withLength(spec.shape) } : spec,
    );
    // TF.js passes an earlier layer's mask on, whether or not it is one of this sequence.
    if (mask?.shape[1] === sequence.shape[1]) kwargs.mask = start(mask);
    return apply([start(sequence), ...states]);
  } finally {
    Object.assign(layer, { inputSpec, batchInputShape });
    kwargs.mask = mask;
  }
}
