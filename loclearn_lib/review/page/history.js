// Edits, and their undoing. One step may change several photos.

import { editOf, save } from "./folder.js";

const done = [], undone = [];

export function edit(changes) {
  const record = ([photo, changed]) => ({ photo, takeovers: photo.takeovers ?? 0, before: editOf(photo), after: { ...editOf(photo), ...changed } });
  done.push(changes.map(record));
  undone.length = 0;
  for (const [photo, changed] of changes) save(photo, changed);
}

// The photo that the step began in, or nothing.
function travel(from, to, side) {
  const step = from.pop();
  if (!step) return null;
  if (step.some(({ photo, takeovers }) => takeovers !== (photo.takeovers ?? 0))) throw new Error("another tab has changed that photo since");
  to.push(step);
  for (const change of step) save(change.photo, change[side]);
  return step[0].photo;
}

export function forget() {
  done.length = undone.length = 0;
}

export const undo = () => travel(done, undone, "before");
export const redo = () => travel(undone, done, "after");
