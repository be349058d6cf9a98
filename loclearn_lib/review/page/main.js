// The page's header, its keys and its export. One list of actions gives both the keys and the buttons.

import { $, counted, element } from "./drawing.js";
import { arrow, drawEditor, drawRandom, editorActions, historyActions, inTurn, open, startEditor } from "./editor.js";
import { ask, changes, folder, refresh, resolve, stored } from "./folder.js";
import { drawGrid, gridActions, startGrid } from "./grid.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ALIASES = { Backspace: "Delete", "=": "+" }, SHORT = { Escape: "Esc", Delete: "Del" };
const inConflict = () => [...folder.unsaved, folder.open].find((photo) => photo?.theirs);
const alwaysActions = [...historyActions, ["r", "Check a random photo", drawRandom], ["x", "Export", openExport]];
const conflictActions = [
  ["1", "Keep mine", () => inConflict() && resolve(inConflict(), "mine")],
  ["2", "Take the other", () => inConflict() && resolve(inConflict(), "theirs")],
  ["3", "Keep both", () => inConflict() && resolve(inConflict(), "both")],
];

function buttons(id, actions) {
  for (const [key, title, action] of actions) {
    const onclick = (event) => {
      if (event.detail) event.currentTarget.blur(); // or Enter would press it again
      inTurn(action);
    };
    $(id).append(element("button", { onclick }, `${title} `, element("kbd", {}, SHORT[key] ?? key)));
  }
}

function onKey(event) {
  const { target, ctrlKey, metaKey, shiftKey } = event;
  if ($("export").open || event.altKey || event.isComposing) return;
  if (target.matches("input, select")) {
    if (event.key === "Enter" || event.key === "Escape") target.blur();
    return;
  }
  if (target.matches("button") && event.key === "Enter") return;
  let key = ALIASES[event.key] ?? (event.key.length > 1 ? event.key : event.key.toLowerCase());
  if (ctrlKey || metaKey) key = { z: shiftKey ? "y" : "z", y: "y" }[key];
  const actions = [...alwaysActions, ...conflictActions, ...(folder.open ? editorActions : gridActions)];
  const nudge = folder.open && ARROWS[key] && (() => arrow(ARROWS[key], shiftKey));
  const [, , action, atOnce] = nudge ? [key, "", nudge] : (actions.find(([name]) => name === key) ?? []);
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not accept photos that nobody saw.
  if (atOnce) action();
  else if (!(event.repeat && ["Enter", "e"].includes(key))) inTurn(action);
}

function accuracy({ photos, precision, recall }, left) {
  if (!left) return "Every photo is finished.";
  if (!photos) return "To learn how good the unchecked photos are, check a few random ones.";
  const interval = (x) => (x ? `${x[0].toFixed(0)}% (${Math.floor(x[1])} to ${Math.ceil(x[2])})` : "unknown");
  const sample = `from ${counted(photos, "random photo")}, with 95% intervals`;
  return `The rest: precision ${interval(precision)}, recall ${interval(recall)}, ${sample}.`;
}

function warning() {
  const { trouble, unsaved, state } = folder, disputed = inConflict();
  if (disputed) return `${disputed.name} was changed in another tab.`;
  if (trouble?.status === 403) return "The server was restarted. Open the address that it printed last, in this browser: any unsaved edits will follow.";
  if (trouble && unsaved.size) {
    return `Not saved: ${trouble.message}. Keep this tab open: it holds your edits of ${counted(unsaved.size, "photo")}, and tries again.`;
  }
  if (trouble) return `The page is out of date: ${trouble.message}.`;
  return state.problem ? `The model could not learn: ${state.problem}. Your edits are saved.` : "";
}

// A screen reader repeats a status whenever it is set.
function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

function render() {
  const { state, photos, unsaved, trouble } = folder;
  say("alert-text", warning());
  $("alert").hidden = !warning();
  $("conflict").hidden = !inConflict();
  if (!state) return;
  const finished = photos.filter((photo) => photo.finished).length, stuck = unsaved.size && (trouble || inConflict());
  Object.assign($("progress"), { max: photos.length, value: finished });
  say("finished", `${finished.toLocaleString("en")} of ${counted(photos.length, "photo")} finished`);
  say("saved", stuck ? "Not saved" : unsaved.size ? "Saving…" : state.unwritten ? "Saved, not yet exported" : "Saved");
  $("saved").classList.toggle("unsaved", !!stuck);
  const share = state.learning ? ` ${Math.floor(100 * state.learning)}%` : "";
  say("learning", state.problem || trouble ? "" : state.learning === null ? "The model is up to date" : `Learning…${share}`);
  say("accuracy", accuracy(state.accuracy, photos.length - finished));
  if (awaitingExport) say("exported", state.exporting ? "Exporting…" : state.exported);
  $("write").disabled = state.exporting;
  drawGrid();
  drawEditor();
}

let awaitingExport = false;
function openExport() {
  const { formats, masks, val } = folder.state.options, fields = $("export-form").elements;
  for (const box of fields.formats) box.checked = formats.includes(box.value);
  fields.masks.checked = masks;
  fields.val.value = +(100 * val).toFixed(6);
  awaitingExport = folder.state.exporting;
  say("exported", "");
  $("export").showModal();
}

async function runExport(event) {
  event.preventDefault();
  const form = new FormData(event.target);
  awaitingExport = false;
  say("exported", "Exporting…");
  try {
    if (folder.unsaved.size) throw new Error("some edits are not saved yet");
    await ask("POST", "export", { formats: form.getAll("formats"), masks: form.has("masks"), val: form.get("val") / 100 });
    await refresh();
    awaitingExport = true;
  } catch (error) {
    say("exported", `Not exported: ${error.message}.`);
  }
}

const pause = () => new Promise((go) => setTimeout(go, 700));
// A notebook's frame is loaded again whenever it scrolls back into sight, and its ticket is spent by then.
stored(() => sessionStorage.setItem("loclearn token", new URL(document.baseURI).pathname.split("/")[1]));
changes.addEventListener("change", render);
for (await refresh(); !folder.state; await refresh()) await pause();
buttons("always", alwaysActions);
buttons("conflict", conflictActions);
buttons("grid-actions", gridActions);
buttons("editor-actions", editorActions);
startGrid((photo) => inTurn(() => open(photo)));
startEditor();
$("export-form").onsubmit = runExport;
$("close").onclick = () => $("export").close();
document.addEventListener("keydown", onKey);
addEventListener("beforeunload", (event) => folder.unsaved.size && event.preventDefault());
while (true) await pause().then(refresh);
