// What each action does to the open photo, and the history that undoes it.

import { draw, moved, movePointer, screenPixel, show, startCanvas, tidy, view, zoomBy } from "./canvas.js";
import { $, offer } from "./drawing.js";
import { ask, editOf, folder, save, setOpen } from "./folder.js";
import { inOrder, returnToGrid } from "./grid.js";

const done = [], undone = [], trail = [];
const skipped = new Set();
let sampled = null, turning = false, lastClick = null, working = Promise.resolve();

function hint(text = "") {
  const sample = folder.open && folder.open === sampled ? "A random photo: correct all of it, then accept it." : "";
  $("hint").textContent = text || sample;
}

// A click takes a moment, and what the user does meanwhile must come after it.
export function inTurn(action) {
  working = working.then(action).catch((error) => hint(`That failed: ${error.message}.`));
}

export function open(photo) {
  if (photo !== folder.open) {
    turning = false;
    $("grid").hidden = !!photo;
    $("editor").hidden = !photo;
    if (photo) show(photo);
    if (folder.open) trail.push(folder.open);
    setOpen(photo);
  }
  hint();
  if (!photo) {
    skipped.clear();
    return returnToGrid();
  }
  $("name").textContent = photo.name;
  const inFolder = folder.state.classes.find((name) => photo.name.toLowerCase().startsWith(`${name.toLowerCase()}/`));
  $("label").value = photo.boxes[0]?.label ?? inFolder ?? ($("label").value || folder.state.classes[0]);
  ask("POST", `photos/${photo.number}`, { point: [0, 0], early: true }).catch(() => {});
}

function edit(changed, selected = null) {
  const photo = folder.open;
  done.push({ photo, takeovers: photo.takeovers ?? 0, before: editOf(photo), after: { ...editOf(photo), ...changed } });
  undone.length = 0;
  view.selected = selected;
  save(photo, changed);
}

function travel(from, to, side) {
  const step = from.pop();
  if (!step) return;
  open(step.photo);
  if (step.takeovers !== (step.photo.takeovers ?? 0)) return hint("Another tab has changed this photo since.");
  to.push(step);
  save(step.photo, step[side]);
}

const label = () => $("label").value.trim() || folder.state.classes[0];
const mine = (one) => ({ label: label(), mask: [], ...one, source: "user", score: 1 });
const refusing = (gone) => [...folder.open.rejected, ...gone.filter(Boolean)];

function add({ box, mask = [] }, name = label()) {
  const made = mine({ box, mask, label: name }), { boxes } = folder.open;
  if (turning) {
    const wrong = boxes.filter((one) => one.source === "model");
    edit({ boxes: [...boxes.filter((one) => !wrong.includes(one)), made], rejected: refusing(wrong), instead: true }, made);
  } else edit({ boxes: [...boxes, made] }, made);
  hint(turning ? "The other photos will follow this example." : "");
  turning = false;
}

function replace(changes, old = view.selected) {
  if (!folder.open?.boxes.includes(old)) return;
  const made = mine({ ...old, ...changes });
  const boxes = folder.open.boxes.map((one) => (one === old ? made : one));
  edit({ boxes, rejected: refusing([old.source === "model" && old]) }, made);
}

async function segment(point) {
  hint("Segmenting…");
  const name = label(); // the user may be typing another by the time of the answer
  const { choices, best } = await ask("POST", `photos/${folder.open.number}`, { point, zoom: view.zoom });
  if (!choices.length) return hint("No object was found there: drag to draw its box.");
  add(choices[best], name);
  lastClick = { choices, at: best, made: view.selected };
}

function widen() {
  if (!view.selected || lastClick?.made !== view.selected) return hint("First click an object.");
  const at = (lastClick.at + 1) % lastClick.choices.length, { box, mask } = lastClick.choices[at];
  replace({ box, mask });
  Object.assign(lastClick, { at, made: view.selected });
  hint(`Size ${at + 1} of ${lastClick.choices.length}.`);
}

function remove() {
  const gone = view.selected;
  if (!gone) return hint("First select a box.");
  // The model may stand behind a box that was accepted, but not behind a slip of the hand.
  const rejected = refusing([(gone.source === "model" || folder.open.finished) && gone]);
  edit({ boxes: folder.open.boxes.filter((one) => one !== gone), rejected });
}

function select(one) {
  view.selected = one;
  if (one) $("label").value = one.label;
  draw();
}

function selectNext(step) {
  const { boxes } = folder.open, at = boxes.indexOf(view.selected);
  select(boxes.at(at < 0 ? Math.min(step, 0) : (at + step) % boxes.length) ?? null);
}

export async function drawRandom() {
  const drawn = await ask("POST", "sample");
  open(null);
  if (!drawn) return;
  sampled = folder.photos[drawn.number];
  if (!folder.unsaved.has(sampled)) Object.assign(sampled, drawn);
  open(sampled);
}

function next() {
  skipped.add(folder.open);
  open(inOrder().find((photo) => !skipped.has(photo)) ?? null);
}

function previous() {
  const photo = trail.pop();
  if (!photo) return;
  open(photo);
  trail.pop();
}

async function finish(boxes, rejected) {
  const photo = folder.open;
  edit({ boxes: boxes.map(mine), rejected, finished: true });
  if (photo !== sampled) return next();
  for (let tries = 0; folder.unsaved.has(photo) && tries < 100; tries++) await new Promise((go) => setTimeout(go, 20));
  if (!folder.unsaved.has(photo)) await drawRandom();
}

function turn() {
  turning = !turning;
  hint(turning ? "Click the right thing, or draw its box." : "");
}

function boxAtPointer() {
  const half = 40 * screenPixel(), box = tidy([-half, -half, half, half].map((by, k) => view.pointer[k % 2] + by));
  if (box) add({ box });
}

function back() {
  if (turning) turn();
  else if (view.selected) select(null);
  else open(null);
}

export function arrow(direction, shift) {
  const { selected } = view, pixels = selected || shift ? 2 : 16;
  const step = direction.map((sign) => sign * Math.max(1, Math.round(pixels * screenPixel())));
  if (!selected) return movePointer(step);
  const box = tidy(shift ? selected.box.map((side, k) => side + (k > 1) * step[k % 2]) : moved(selected.box, step));
  if (box) replace({ box, mask: [] });
}

export function drawEditor() {
  offer($("classes"), folder.state.classes.map((name) => [name, name]));
  $("name").textContent = folder.open ? folder.open.name + (folder.open.finished ? " ✓ finished" : "") : "";
  draw();
}

export function startEditor() {
  startCanvas({
    onClick: (point, under) => inTurn(() => (point && (turning || !under) ? segment(point) : select(under ?? null))),
    onDraw: (box) => inTurn(() => add({ box })),
    onReshape: (box, held) => inTurn(() => replace({ box, mask: [] }, held)),
  });
  $("label").onchange = () => {
    $("label").value = label().replace(/[\p{C}\p{Z}]+/gu, " ").trim(); // the server takes printable names
    const name = label();
    inTurn(() => view.selected?.label !== name && replace({ label: name }));
  };
  $("label").onfocus = () => ($("label").dataset.before = $("label").value);
  $("label").onkeydown = ({ key, target }) => {
    if (key === "Escape") target.value = target.dataset.before;
  };
}

export const historyActions = [
  ["z", "Undo", () => travel(done, undone, "before")],
  ["y", "Redo", () => travel(undone, done, "after")],
];

export const editorActions = [
  ["Enter", "Accept photo", () => finish(folder.open.boxes, folder.open.rejected)],
  ["e", "Mark empty", () => finish([], refusing(folder.open.boxes))],
  ["t", "Not this thing", turn],
  ["w", "Part to whole", widen],
  ["Delete", "Delete box", remove],
  ["c", "Change class", () => ($("label").focus(), $("label").select()), "at once"], // or letters would be commands
  ["s", "Click at pointer", () => segment(view.pointer)],
  ["b", "Box at pointer", boxAtPointer],
  ["k", "Previous box", () => selectNext(-1)],
  ["j", "Next box", () => selectNext(1)],
  ["p", "Previous photo", previous],
  ["n", "Skip photo", next],
  ["+", "Zoom in", () => zoomBy(1.6)],
  ["-", "Zoom out", () => zoomBy(1 / 1.6)],
  ["0", "Whole photo", () => zoomBy(0)],
  ["Escape", "Back", back],
];
