// Written by scripts/known-classes.js.

/** The fingerprints of TF.js's classes, in each version of them that our shaders are checked against. */
export const KNOWN_CLASSES = new Set(
  `
 10itqpj- 11ct2c-p 11sysze- 1241d6a- 1360o87- 139ww0-1 142qe2u- 14blmy9- 14zh4kf- 1623qde-
16lmglh- 16qqfqv- 17p87mg- 17ttcz5- 19dz4ht- 19rozd2- 1aeiygs- 1aq6n5d- 1b80b5g- 1bsvdwb-
1co23mw- 1d03boi- 1d1gksu- 1f8a8vk- 1fkz261- 1flgkz4- 1g9pqkh- 1mbob3h- 1qfp6k2- 1sagzmf-
1sfu9em- 1sv1uf1- 1t71r9s- 1taafhu- 1thc05a- 1tj7q7z- 1u2gmny- 1u9q3cj- 1ugvcs8- 1wyszqk-
1x80w4j- 1xkhlxq- 1xxgy4j- 1z0nhvt- 32th79-1 3fwgm2-7 4oq22f-m 71adps-f 770s5m-1 7xvvte-1
8g2mbn-x 8st63a-1 9ikbt9-6 ad95xr-f b9ewd-b4 boamkk-t bwmibd-z coqtm9-w d1qw93-1 d6h0j6-d
dyohaq-4 j0eoot-7 j3xsed-5 m7my5p-o mn8139-7 nvdh6y-q oc0wnm-v om1std-1 pwmnge-1 q77g3i-1
rydots-1 ue4ihl-1 urbos-3y w3afi4-1 wf4r89-i wiujz5-g ws3gqy-1 xc3m13-a y0q2qu-7 z0kj9m-i
z0kkl0-u z7sftr-1`.split(/\s/),
);
