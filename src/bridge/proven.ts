// Lists the kernel calls that a fallback backend may answer, because it gives WebGL's result on
// them.
import {
  all,
  castFits,
  channelsLast,
  constantFits,
  convEndsPerChannel,
  cropEdgesAgree,
  cropScales,
  denseLayer,
  depthwiseEndsPerChannel,
  forwards,
  hasSlope,
  indicesFit,
  oneDtype,
  perChannel,
  plainProduct,
  plainWindow,
  productFits,
  sliceFits,
  sumFits,
  upToRank,
  wideWindow,
  windowFits,
  within,
  type Condition,
} from './conditions.js';

export type FallbackKind = 'wasm' | 'cpu';

/** Describes calls on which a backend on the CPU gives WebGL's answer, apart from rounding. */
export interface Rule {
  /** The kind of fallback that the rule holds for. Default: both. */
  on?: FallbackKind;
  /** The dtypes that the inputs may have. Default: float32. */
  dtypes?: string[];
  /**
   * Which float tensors may hold NaN, infinite or huge values: the inputs, or the outputs too.
   * Default: none.
   */
  wild?: 'inputs' | 'all';
  /** A further condition that the call must meet. */
  when?: Condition;
}

const ANY = ['float32', 'int32', 'bool'];
const NUMBERS = ['float32', 'int32'];
const INTEGERS = ['int32'];
const CONVOLUTION = all(channelsLast, plainWindow, hasSlope);

/**
 * A fallback answers a kernel call only if a row here allows it.
 * `test/browser/bridge-proof.spec.js` fails for any kernel, backend or dtype here that it has not
 * compared with WebGL. A kernel that the WebGL backend itself computes on the CPU needs no row.
 */
const TABLE: [kernels: string, rule: Rule][] = [
  // Moving values
  ['Reshape ExpandDims ZerosLike OnesLike Unpack SplitV Transpose', { dtypes: ANY, wild: 'all' }],
  ['Concat Pack', { dtypes: ANY, wild: 'all', when: oneDtype }],
  ['Slice', { dtypes: ANY, wild: 'all', when: sliceFits }],
  ['Tile', { dtypes: ANY, wild: 'all', when: upToRank(5) }],
  ['Fill', { wild: 'all', when: constantFits }],
  ['PadV2', { dtypes: ANY, wild: 'all', when: all(constantFits, upToRank(4)) }],
  [
    'MirrorPad Reverse FlipLeftRight DepthToSpace SpaceToBatchND BatchToSpaceND',
    { wild: 'all', when: upToRank(4) },
  ],
  ['StridedSlice', { wild: 'all', when: all(upToRank(4), forwards) }],
  ['StridedSlice', { on: 'cpu', dtypes: ANY, wild: 'all', when: all(upToRank(4), forwards) }],
  ['MirrorPad Reverse', { on: 'cpu', dtypes: ANY, wild: 'all', when: upToRank(4) }],
  [
    'GatherV2 GatherNd',
    { dtypes: NUMBERS, when: all(indicesFit, upToRank(4), (_, { batchDims }) => !batchDims) },
  ],
  ['GatherV2', { on: 'cpu', dtypes: ANY, when: all(indicesFit, upToRank(4)) }],
  [
    'Select',
    {
      dtypes: ['float32', 'bool'],
      wild: 'all',
      when: all(upToRank(4), ({ t, e }) => t.dtype === 'float32' && e.dtype === 'float32'),
    },
  ],
  ['Select', { on: 'cpu', dtypes: ANY, wild: 'all', when: upToRank(4) }],
  ['Cast', { dtypes: ANY, when: castFits }],
  ['Cast', { on: 'cpu', dtypes: NUMBERS, when: (_, { dtype }) => dtype === 'bool' }],
  [
    'OneHot',
    {
      dtypes: INTEGERS,
      when: (_, { dtype = 'int32', onValue, offValue }) =>
        dtype === 'int32' && onValue === 1 && offValue === 0,
    },
  ],

  // Element-wise ops
  ['Add Sub Multiply Neg Abs Square', { wild: 'all' }],
  ['AddN RealDiv SquaredDifference', {}],
  // A shader's `pow` loses digits as its arguments grow. 64 is a cautious bound.
  ['Pow', { when: within(64) }],
  ['Add Sub', { dtypes: INTEGERS }],
  ['Multiply', { dtypes: INTEGERS, when: productFits }],
  ['Square', { on: 'cpu', dtypes: INTEGERS, when: productFits }],
  ['Neg', { on: 'cpu', dtypes: INTEGERS }],
  ['FloorDiv', { on: 'cpu', dtypes: INTEGERS, when: ({ b }, _, it) => !it.values(b).includes(0) }],
  [
    'Maximum Minimum Equal NotEqual Less LessEqual Greater GreaterEqual',
    { dtypes: NUMBERS, when: oneDtype },
  ],
  ['Equal NotEqual', { on: 'cpu', dtypes: ANY }],
  ['LogicalAnd LogicalOr LogicalNot', { dtypes: ['bool'] }],
  ['Relu Relu6 LeakyRelu Elu Selu Sigmoid Tanh Softplus Step ClipByValue', {}],
  ['Exp Expm1 Log Log1p Sqrt Rsqrt Reciprocal Erf Floor Ceil Sign', {}],
  ['EluGrad', { on: 'wasm' }],
  ['Round', { on: 'cpu' }],
  ['IsNan IsInf IsFinite', { on: 'cpu', wild: 'all' }],
  // A shader's sine and cosine lose digits far from zero. 100 is a cautious bound.
  ['Sin Cos', { when: within(100) }],
  ['Prelu FusedBatchNorm', { when: perChannel }],
  ['Prelu', { on: 'cpu' }],

  // Reductions
  ['Sum Mean Prod Max Min', {}],
  ['Cumsum', { when: upToRank(4) }],
  ['Sum', { on: 'cpu', dtypes: INTEGERS, when: sumFits }],
  ['Max Min', { on: 'cpu', dtypes: INTEGERS }],
  ['ArgMax ArgMin', { dtypes: NUMBERS }],
  ['All Any', { dtypes: ['bool'] }],
  ['Softmax', { wild: 'inputs' }],
  ['TopK', { on: 'cpu', dtypes: NUMBERS }],

  // Products and windows
  ['BatchMatMul', { when: plainProduct }],
  ['_FusedMatMul', { when: all(denseLayer, plainProduct, hasSlope) }],
  ['Conv2D DepthwiseConv2dNative', { when: CONVOLUTION }],
  ['FusedConv2D', { when: all(CONVOLUTION, convEndsPerChannel) }],
  ['FusedDepthwiseConv2D', { when: all(CONVOLUTION, depthwiseEndsPerChannel) }],
  ['MaxPool AvgPool', { when: all(plainWindow, wideWindow) }],
  ['Conv2DBackpropInput', { when: channelsLast }],
  [
    'BatchMatMul _FusedMatMul',
    { on: 'cpu', when: all(hasSlope, ({ a, b }) => a.shape.length === b.shape.length) },
  ],
  [
    'Conv2D FusedConv2D DepthwiseConv2dNative FusedDepthwiseConv2D',
    { on: 'cpu', when: all(channelsLast, windowFits, hasSlope) },
  ],
  [
    'MaxPool AvgPool',
    { on: 'cpu', when: all(windowFits, (_, { pad }) => typeof pad === 'string') },
  ],
  [
    'Conv2DBackpropFilter DepthwiseConv2dNativeBackpropFilter DepthwiseConv2dNativeBackpropInput',
    { on: 'cpu', when: channelsLast },
  ],
  ['AvgPoolGrad', { on: 'cpu', when: (_, { pad }) => typeof pad === 'string' }],

  // Images
  ['ResizeBilinear', { dtypes: NUMBERS }],
  ['ResizeNearestNeighbor', {}],
  [
    'CropAndResize',
    { on: 'wasm', dtypes: NUMBERS, when: all(cropScales, cropEdgesAgree(Math.fround)) },
  ],
  ['CropAndResize', { on: 'cpu', dtypes: NUMBERS, when: cropEdgesAgree((x) => x) }],
];

/**
 * Returns the rules for one kind of fallback, by kernel name. A call must meet one of its kernel's
 * rules.
 */
export function rulesFor(kind: FallbackKind): Map<string, Rule[]> {
  const rules = new Map<string, Rule[]>();
  for (const [kernels, rule] of TABLE.filter(([, { on = kind }]) => on === kind)) {
    for (const name of kernels.split(' ')) rules.set(name, [...(rules.get(name) ?? []), rule]);
  }
  return rules;
}
