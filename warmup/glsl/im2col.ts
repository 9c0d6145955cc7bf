import { ONE_STEP_DIVISION, type Constants } from './constants.js';

/** The lines by which we know TF.js 4's channels-last im2col, and the uniforms that it sets. */
const SIGNS = [
  'offsetY = int(blockIndex / outWidth) * stride[0] - pad[0];',
  'd0 = offsetY + dilation[0] * (pos / itemsPerBlockRow);',
  'd1 = offsetX + dilation[1] * (imod(pos, itemsPerBlockRow) / inChannels);',
  'if (true) { innerDims = vec2(d1, ch); result[0] = getChannel( getA(rc.x, d0,',
];

/**
 * Gives our own code for the kernel that unrolls a convolution's patches into a matrix, or nothing
 * for any other kernel. It copies the same values, but without TF.js's twenty integer divisions and
 * twelve branches a texel, which make that the slowest of its shaders to compile and to run.
 * Row `k` of the matrix is a place in the filter, and column `p` a place in the output image.
 */
export function ownIm2Col(
  kernel: string,
  shape: number[],
  constants: Constants,
): string | undefined {
  if (!SIGNS.every((sign) => kernel.includes(sign))) return;
  if (Math.max(...shape) >= ONE_STEP_DIVISION / 2) return;
  const [rows, columns] = [shape[1], shape[2]].map((size) => constants.float(size));
  return `vec4 split_(vec2 i,int by){float n=float(by);vec2 q=floor((i+.5)/n);return vec4(q,i-q*n);}
float pick_(float y,float x,float c,bool inside){
vec4 v=getA(int(at_.y),int(y),int(x),int(c));
vec2 pair=(int(x)&1)>0?v.zw:v.xy;
bool within=inside&&min(y,x)>=0.&&y<float(inputShape[1])&&x<float(inputShape[2]);
return within?((int(c)&1)>0?pair.y:pair.x):0.;}
void main(){
vec2 k=2.*at_.z+vec2(0,1),p=2.*at_.w+vec2(0,1);
vec4 image=split_(p,outWidth),row=split_(k,itemsPerBlockRow),tap=split_(row.zw,inChannels);
vec4 y=image.xyxy*float(stride[0])-float(pad[0])+row.xxyy*float(dilation[0]);
vec4 x=image.zwzw*float(stride[1])-float(pad[1])+tap.xxyy*float(dilation[1]);
bool right=p.y<${columns},below=k.y<${rows};
outputColor=vec4(pick_(y.x,x.x,tap.z,true),pick_(y.y,x.y,tap.z,right),
pick_(y.z,x.z,tap.w,below),pick_(y.w,x.w,tap.w,right&&below));}`;
}
