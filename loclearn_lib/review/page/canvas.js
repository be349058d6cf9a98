// The open photo: its view, its drawing, and what the pointer means on it.

import { $, outlines, picture, rectangle, shape } from "./drawing.js";
import { folder } from "./folder.js";

const canvas = $("canvas"), layer = shape("g", {});
const GRIP = 7, LEAST_DRAG = 4, MOST_ZOOM = 32; // the first two in pixels of the screen
export const view = { zoom: 1, centre: [0, 0], pointer: [0, 0], crosshair: false, selected: null };
let drag = null;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const area = ([x0, y0, x1, y1]) => (x1 - x0) * (y1 - y0);
const inPhoto = (numbers) => numbers.map((value, k) => clamp(value, 0, folder.open.size[k % 2]));
export const screenPixel = () => 1 / (canvas.getScreenCTM().a || 1);

// In whole pixels, inside the photo, and with its corners in order; null if nothing is left.
export function tidy(corners) {
  const [x0, y0, x1, y1] = inPhoto(corners).map(Math.round);
  const box = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  return area(box) ? box : null;
}

export function moved(box, step) {
  const allowed = step.map((by, k) => clamp(by, -box[k], folder.open.size[k] - box[k + 2]));
  return box.map((value, k) => value + allowed[k % 2]);
}

export function show(photo) {
  const middle = photo.size.map((side) => side / 2);
  Object.assign(view, { zoom: 1, centre: middle, pointer: middle, selected: null });
  drag = null;
  canvas.replaceChildren(picture("photos", photo), layer);
}

export function zoomBy(factor) {
  const zoom = clamp(view.zoom * factor, 1, MOST_ZOOM);
  view.centre = view.centre.map((at, k) => view.pointer[k] + ((at - view.pointer[k]) * view.zoom) / zoom);
  view.zoom = zoom;
  draw();
}

export function movePointer(step) {
  view.pointer = inPhoto(view.pointer.map((at, k) => at + step[k]));
  const reach = folder.open.size.map((side) => (0.4 * side) / view.zoom);
  view.centre = view.centre.map((at, k) => clamp(at, view.pointer[k] - reach[k], view.pointer[k] + reach[k]));
  view.crosshair = true;
  draw();
}

export function draw() {
  const photo = folder.open;
  if (!photo) return;
  const half = photo.size.map((side) => side / view.zoom / 2);
  const [x, y] = (view.centre = view.centre.map((at, k) => clamp(at, half[k], photo.size[k] - half[k])));
  canvas.setAttribute("viewBox", `${x - half[0]} ${y - half[1]} ${2 * half[0]} ${2 * half[1]}`);
  if (!photo.boxes.includes(view.selected)) view.selected = null;
  const unit = screenPixel(), several = folder.state.classes.length > 1;
  const parts = photo.boxes.flatMap((one) => {
    const selected = one === view.selected, [left, top] = one.box;
    if (one === drag?.held && drag.box && drag.kind !== "draw") return [];
    const caption = [several || selected ? one.label : "", one.source === "model" ? one.score.toFixed(2) : ""];
    const place = { x: left, y: Math.max(top - 7 * unit, 14 * unit), "font-size": 14 * unit };
    return [...outlines(one, selected), shape("text", place, caption.join(" "))];
  });
  const held = drag?.box ?? view.selected?.box;
  if (drag?.box) parts.push(rectangle(held, "selected"));
  for (const [i, j] of held ? [[0, 1], [2, 1], [0, 3], [2, 3]] : []) {
    const corner = [held[i], held[j], held[i], held[j]];
    parts.push(rectangle(corner.map((at, k) => at + (k < 2 ? -4 : 4) * unit), "handle"));
  }
  const cross = `M${view.pointer} m${-12 * unit},0 h${24 * unit} m${-12 * unit},${-12 * unit} v${24 * unit}`;
  layer.replaceChildren(...parts, ...(view.crosshair ? [shape("path", { d: cross })] : []));
}

function pointOf(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(canvas.getScreenCTM().inverse());
  return [x, y];
}

const holds = (box, point, margin) => point.every((at, k) => box[k] - margin <= at && at <= box[k + 2] + margin);

function gesture(event, point) {
  const box = view.selected?.box, grip = GRIP * screenPixel();
  if (event.button) return { kind: "pan" };
  if (event.shiftKey || !box || !holds(box, point, grip)) return { kind: "draw" };
  // Of two sides that are both within reach, the nearer.
  const distances = box.map((side, k) => Math.abs(side - point[k % 2]));
  const sides = distances.map((distance, k) => distance <= grip && distance < distances[(k + 2) % 4]);
  return sides.includes(true) ? { kind: "resize", sides } : { kind: "move" };
}

export function startCanvas({ onClick, onDraw, onReshape }) {
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onpointerdown = (event) => {
    document.activeElement.blur();
    canvas.setPointerCapture(event.pointerId);
    drag = { start: pointOf(event), held: view.selected, ...gesture(event, pointOf(event)) };
  };
  canvas.onpointermove = (event) => {
    const point = pointOf(event), hadCrosshair = view.crosshair;
    Object.assign(view, { pointer: inPhoto(point), crosshair: false });
    if (!drag) return hadCrosshair && draw();
    const step = point.map((at, k) => at - drag.start[k]), box = drag.held?.box;
    drag.far ||= Math.hypot(...step) > LEAST_DRAG * screenPixel();
    if (drag.kind === "pan") view.centre = view.centre.map((at, k) => at - step[k]);
    else if (!drag.far) return;
    else if (drag.kind === "draw" || !box) drag.box = tidy([...drag.start, ...point]);
    else if (drag.kind === "move") drag.box = tidy(moved(box, step));
    else drag.box = tidy(box.map((side, k) => side + drag.sides[k] * step[k % 2]));
    draw();
  };
  canvas.onpointercancel = () => (drag = null);
  canvas.onpointerup = (event) => {
    const done = drag;
    drag = null;
    if (done?.box) (done.kind === "draw" ? onDraw : onReshape)(done.box, done.held);
    else if (done && !done.far && done.kind !== "pan") {
      const under = folder.open.boxes.filter((one) => holds(one.box, done.start, 3 * screenPixel()));
      const smallest = under.sort((a, b) => area(a.box) - area(b.box))[0];
      const onPhoto = holds([0, 0, ...folder.open.size], done.start, 0);
      onClick(onPhoto ? done.start : null, event.shiftKey ? null : smallest);
    }
    draw();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    view.pointer = inPhoto(pointOf(event));
    zoomBy(event.deltaY < 0 ? 1.25 : 0.8);
  };
  new ResizeObserver(draw).observe(canvas);
}
