// The first step, in a folder that has no example yet: which of the things that it shares is meant.

import { $, element, framed } from "./drawing.js";
import { ask, folder, refresh } from "./folder.js";

const hasExample = (photo) => photo.boxes.some((box) => box.source === "user");
export const canChoose = () => folder.state.things.length > 0 && !folder.photos.some(hasExample);

let waiting = false;

// Whether the chosen thing has its first boxes, so that the user can go on.
export function drawThings() {
  const { learning, step, problem, thing } = folder.state, busy = learning === 0 && !problem;
  $("boxing").textContent = waiting && busy ? `Boxing thing ${thing} in your photos… ${step}` : "";
  return waiting && !busy;
}

export function showThings() {
  waiting = false;
  const offer = (examples, k) => {
    const onclick = async () => {
      await ask("POST", "thing", { number: k + 1 }).catch((error) => (folder.trouble = error));
      await refresh();
      $("offers").querySelectorAll("button").forEach((other) => other.setAttribute("aria-pressed", other === made));
      waiting = true;
    };
    const frames = examples.map(({ number, box }) => framed("thumbnails", folder.photos[number], [{ box, mask: [], source: "user" }]));
    const made = element("button", { onclick }, element("b", {}, `Box thing ${k + 1}`), ...frames);
    made.setAttribute("aria-pressed", folder.state.thing === k + 1);
    return made;
  };
  $("offers").replaceChildren(...folder.state.things.map(offer));
}
