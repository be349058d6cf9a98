// Questions to the user, and the choice between two tabs' versions of a photo.

import { $, counted, element, framed } from "./drawing.js";
import { folder, resolve } from "./folder.js";

// The title of the button that was pressed, or "" after Escape. Enter in a field presses the first.
export function question(title, body, answers) {
  const dialog = $("question");
  $("question-title").textContent = title;
  $("question-body").replaceChildren(...body);
  const button = (text, k) => element("button", { className: k ? "" : "primary", onclick: () => dialog.close(text) }, text);
  $("answers").replaceChildren(...answers.map(button));
  dialog.onkeydown = (event) => {
    if (event.key !== "Enter" || !event.target.matches("input")) return;
    event.preventDefault();
    dialog.close(answers[0]);
  };
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue)));
}

export const inConflict = () => [...folder.unsaved, folder.open].find((photo) => photo?.theirs);

export function drawConflict() {
  const photo = inConflict(), dialog = $("conflict");
  if (!photo) return dialog.close();
  const key = `${photo.number} ${photo.theirs.version}`;
  if (dialog.open && dialog.dataset.key === key) return;
  dialog.dataset.key = key;
  const version = (title, { boxes, finished }) => {
    const caption = `${title}: ${counted(boxes.length, "box", "boxes")}${finished ? ", finished" : ""}`;
    return element("figure", {}, framed("photos", photo, boxes), element("figcaption", {}, caption));
  };
  const button = ([keep, title]) => element("button", { onclick: () => resolve(photo, keep) }, title);
  $("conflict-title").textContent = `${photo.name} was changed in another tab`;
  $("versions").replaceChildren(version("This tab", photo), version("The other tab", photo.theirs));
  const choices = { both: "Keep the boxes of both", mine: "Keep this tab's", theirs: "Take the other tab's" };
  $("conflict-actions").replaceChildren(...Object.entries(choices).map(button));
  if (dialog.open) return;
  dialog.showModal();
  document.activeElement.blur(); // an Enter that was meant for the photo must not choose
}
