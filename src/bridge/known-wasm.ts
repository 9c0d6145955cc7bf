// Written by scripts/known-wasm.js.

/** The builds of TF.js's WASM backend that the proof has run on, and the kernels that failed on each. */
export const KNOWN_WASM: [builds: string, unproven: string][] = [
  ['rlgavb 1dle2t 1kprm41', 'Conv2DBackpropInput'],
  [
    '2ae8mi pb90hc 1u45xzs 14bim2u 17g7ef3 j68slw 18mx4tz eq8sut 1yp842p 1v84ngs 108le4r 1jfktv p1l3ln 1c0zt7b 1oxlua1 1xawdbm wsnqp4 18x7fcs 1ns0cyo 1ggepr8 11ruesh 1rlmu0c q4fida 19fgvyw 10vrm3f 1h4d58u 1lvb9l3 155t9qp x7y5cz 1i59p9y 1woe4j3 g3zyx8 yvg26u',
    '',
  ],
];
