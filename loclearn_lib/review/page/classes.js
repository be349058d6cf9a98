// The class of new boxes. Choosing it never changes a box that is there.

import { question } from "./dialogs.js";
import { $, colourOf, counted, element } from "./drawing.js";
import { ask, classNames, folder, stored } from "./folder.js";
import { edit } from "./history.js";

const storageKey = () => `loclearn classes ${folder.state.folder}`;
let chosen = null;
export const newClass = () => chosen ?? classNames()[0];

export function chooseClass(name) {
  chosen = name ?? chosen;
  stored(() => sessionStorage.setItem(storageKey(), JSON.stringify({ chosen, added: folder.added })));
  drawClasses();
}

// After a reload. The server knows a class only once it has a box.
export function recallClasses() {
  const before = stored(() => JSON.parse(sessionStorage.getItem(storageKey())));
  folder.added = before?.added.filter((name) => !folder.state.classes.includes(name)) ?? [];
  chosen = classNames().includes(before?.chosen) ? before.chosen : null;
}

// Where folders are the classes, a photo's own comes first.
export function followFolder(photo) {
  const own = (name) => photo.name.toLowerCase().startsWith(`${name.toLowerCase()}/`);
  if (folder.state.by_folder) chooseClass(classNames().find(own));
}

export function drawClasses() {
  const key = JSON.stringify([classNames(), newClass()]);
  if ($("classes").dataset.key === key) return;
  $("classes").dataset.key = key;
  const chip = (name) => {
    const made = element("button", { onclick: () => chooseClass(name) }, name);
    made.setAttribute("aria-pressed", name === newClass());
    made.style.borderLeftColor = colourOf(name);
    return made;
  };
  $("classes").replaceChildren(...classNames().map(chip));
}

async function askName(title, value, answer, complaint = "") {
  const field = element("input", { value, ariaLabel: "The class's name", onfocus: () => field.select() });
  const said = await question(title, [field, element("p", { className: "failure" }, complaint)], [answer, "Cancel"]);
  return said === answer ? field.value.replace(/[\p{C}\p{Z}]+/gu, " ").trim() : ""; // the server takes printable names
}

export async function addClass() {
  const name = await askName("Add a class", "", "Add");
  if (!name) return;
  const known = classNames().find((other) => other.toLowerCase() === name.toLowerCase());
  if (!known) folder.added.push(name);
  chooseClass(known ?? name);
  if (!known) await checkAgain(name);
}

// An object without a box in a finished photo would be exported as background.
async function checkAgain(name) {
  const finished = folder.photos.filter((photo) => photo.finished);
  if (!finished.length) return;
  const text = `You finished ${counted(finished.length, "photo")} before there was this class. Their boxes stay either way.`;
  const answer = await question(`Might those photos show “${name}”?`, [element("p", {}, text)], ["Check them again", "They have none"]);
  if (answer !== "They have none") edit(finished.map((photo) => [photo, { finished: false }]));
}

export async function renameClass(complaint = "") {
  const old = newClass(), name = await askName(`Rename “${old}” in every photo`, old, "Rename", complaint);
  if (!name || name === old) return;
  if (folder.unsaved.size) return renameClass("Some edits are not saved yet.");
  if (!folder.state.classes.includes(old)) {
    folder.added[folder.added.indexOf(old)] = name;
    return chooseClass(name);
  }
  try {
    await ask("POST", "rename", { old, new: name });
    folder.added = folder.added.filter((other) => other !== old);
    chooseClass(name);
    location.reload(); // every photo has changed, and so has what Undo would bring back
  } catch (error) {
    await renameClass(`Not renamed: ${error.message}.`);
  }
}
