// How good the labels are, and whether to go on.

import { counted } from "./drawing.js";
import { folder } from "./folder.js";

const LEAST_CHECKED = 3, GOOD = 95, USABLE = 90; // photos, and percent

function inWords([value, low, high], what) {
  const share = value >= 98.5 ? "nearly all" : value >= 93 ? "about 19 in 20" : `about ${Math.round(value / 10)} in 10`;
  return `${share} ${what} (${Math.floor(low)} to ${Math.ceil(high)}%)`;
}

export function quality() {
  const { photos, precision, recall } = folder.state.accuracy;
  if (folder.photos.every((photo) => photo.finished)) return "Every photo is finished.";
  if (!precision) return `After ${counted(Math.max(LEAST_CHECKED - photos, 1), "more photo")}, this page can say how good the boxes are.`;
  return `In the whole folder, ${inWords(precision, "boxes are right")}, and ${inWords(recall, "objects are found")}.`;
}

// A sentence, and whether the next step is the export.
export function advice() {
  const { precision, recall } = folder.state.accuracy;
  if (folder.photos.every((photo) => photo.finished)) return ["Export the labels.", true];
  if (!precision) return ["Check some photos: the others improve with each.", false];
  const [value, low] = [0, 1].map((k) => Math.min(precision[k], recall[k]));
  if (value >= GOOD && low >= USABLE - 5) return ["That is good enough to train on: export it.", true];
  if (value >= USABLE) return ["That is usable, and a few more photos will make it surer.", false];
  return ["Go on: more photos will still help.", false];
}
