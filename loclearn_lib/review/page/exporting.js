// The export's dialog, and its report.

import { quality } from "./advice.js";
import { $, counted, element } from "./drawing.js";
import { ask, folder, refresh } from "./folder.js";

const FIRST_CHOICES = { formats: ["yolo"], masks: false, val: 0.2 };
let awaited = false, unseen = false;

export function openExport() {
  const { options, exporting, exported } = folder.state, fields = $("export-form").elements;
  const tried = $("export").dataset.tried; // then the form has the choices, even if they failed
  const { formats, masks, val } = options.formats.length || options.val || options.masks ? options : FIRST_CHOICES;
  if (!tried) {
    for (const box of fields.formats) box.checked = formats.includes(box.value);
    fields.masks.checked = masks;
    fields.val.value = +(100 * val).toFixed(6);
  }
  awaited = exporting || !!exported.failure || !folder.state.unwritten;
  show("");
  $("export").showModal();
  drawExport();
}

function show(key, ...parts) {
  if ($("exported").dataset.key === key) return;
  $("exported").dataset.key = key;
  $("exported").replaceChildren(...parts);
}

const failure = (cause) => show(cause, element("p", { className: "failure" }, `Not exported: ${cause}.`));

function report({ folder: path, files, photos, left_out: leftOut, boxes, split, training }) {
  const counts = boxes.map(([name, count]) => `${counted(count, "box", "boxes")} of ${name}`).join(", ");
  const lines = [
    `Files: ${files.join(", ")}.`,
    `${counted(photos, "photo")}, with ${counts || "no box"}.`,
    leftOut && `Left out, with no box and not checked: ${counted(leftOut, "photo")}.`,
    split.train && `${counted(split.train, "photo")} for training, and ${split.val ?? 0} for validation.`,
  ];
  return [
    element("p", {}, element("b", {}, `Exported to ${path}`)),
    element("ul", {}, ...lines.filter(Boolean).map((line) => element("li", {}, line))),
    ...(training ? [element("p", {}, "To train on it:"), element("pre", {}, training)] : []),
  ];
}

export function drawExport() {
  const { exporting, exported, step } = folder.state;
  $("write").disabled = exporting;
  $("export-quality").textContent = quality();
  if (!awaited) return;
  if (exporting) return show(`at ${step}`, element("p", {}, `Exporting… ${step}`));
  if (exported.failure) failure(exported.failure);
  else if (exported.files) show(JSON.stringify(exported), ...report(exported));
  if (unseen && !document.querySelector("dialog[open]")) $("export").showModal();
  unseen &&= !$("export").open;
}

async function runExport(event) {
  event.preventDefault();
  const form = new FormData(event.target);
  awaited = false;
  $("export").dataset.tried = true;
  show("at", element("p", {}, "Exporting…"));
  try {
    if (folder.unsaved.size) throw new Error("some edits are not saved yet");
    await ask("POST", "export", { formats: form.getAll("formats"), masks: form.has("masks"), val: form.get("val") / 100 });
    await refresh();
    awaited = unseen = true; // if the dialog is closed meanwhile, it comes back with the outcome
  } catch (error) {
    failure(error.message);
    if (!$("export").open) $("export").showModal();
  }
}

$("export-form").onsubmit = runExport;
$("close").onclick = () => $("export").close();
