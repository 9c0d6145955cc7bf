// What each model is shown, and how its answer is drawn. `crop` is a square of the photo, as its
// left, top and side, and `brightest` is the input value that stands for white.

const INK = '#00ffc3';
const MESH_POINTS = 468;

const newCanvas = (side) =>
  Object.assign(document.createElement('canvas'), { width: side, height: side });

function dot(context, x, y, radius) {
  context.fillStyle = INK;
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
}

/** A point is x, y and depth, in the input's pixels. */
function drawMesh(context, outputs) {
  const mesh = outputs.find(({ length }) => length === 3 * MESH_POINTS);
  const scale = context.canvas.width / MODELS.facemesh.shape[1];
  for (let i = 0; i < mesh.length; i += 3) dot(context, scale * mesh[i], scale * mesh[i + 1], 3);
}

function drawImage(context, [rgb]) {
  const side = Math.sqrt(rgb.length / 3);
  const image = new ImageData(side, side);
  for (let i = 0; i < side * side; i++) {
    image.data.set([...rgb.slice(3 * i, 3 * i + 3), 255], 4 * i);
  }
  const canvas = newCanvas(side);
  canvas.getContext('2d').putImageData(image, 0, 0);
  context.drawImage(canvas, 0, 0, context.canvas.width, context.canvas.height);
}

const FACE = { photo: 'models/sample3.jpg', crop: [1000, 150, 410] };

export const MODELS = {
  facemesh: {
    title: 'FaceMesh',
    url: 'models/facemesh.json',
    shape: [1, 192, 192, 3],
    ...FACE,
    brightest: 1,
    draw: drawMesh,
  },
  esrgan: {
    title: 'ESRGAN upscaler',
    url: 'models/esrgan/model.json',
    layers: true,
    shape: [1, 64, 64, 3],
    ...FACE,
    brightest: 255,
    draw: drawImage,
  },
};

/** Gives a canvas that holds the model's crop of its photo, `side` pixels wide. */
export async function photoOf({ photo, crop: [left, top, cropSide] }, side) {
  const image = Object.assign(new Image(), { src: photo });
  await image.decode();
  const canvas = newCanvas(side);
  const context = canvas.getContext('2d', { willReadFrequently: true });
  context.drawImage(image, left, top, cropSide, cropSide, 0, 0, side, side);
  return canvas;
}

/** The model's input. It is made without TF.js, so that the runs time the model alone. */
export async function inputOf(model) {
  const side = model.shape[1];
  const { data } = (await photoOf(model, side)).getContext('2d').getImageData(0, 0, side, side);
  const rgb = data.filter((_, index) => index % 4 < 3);
  return Float32Array.from(rgb, (value) => (value * model.brightest) / 255);
}
