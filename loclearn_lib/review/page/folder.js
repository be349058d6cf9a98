// The folder as this tab knows it. An edit stays in the browser until the server has it on disk.

export const folder = { photos: [], state: null, open: null, unsaved: new Set(), trouble: null, added: [] };
export const classNames = () => [...new Set([...folder.state.classes, ...folder.added])];
export const changes = new EventTarget();
const announce = () => changes.dispatchEvent(new Event("change"));

export async function ask(method, path, body) {
  let response, answer;
  try {
    const signal = AbortSignal.timeout(60_000);
    response = await fetch(path, { method, body: JSON.stringify(body), signal });
    answer = await response.json();
  } catch {
    throw new Error("the server does not answer; start `loclearn review` again");
  }
  if (response.ok) return answer;
  throw Object.assign(new Error(answer.error), { status: response.status, theirs: response.status === 409 && answer });
}

export const editOf = ({ boxes, rejected, finished, instead }) => ({ boxes, rejected, finished, instead });
const request = (photo) => ({ ...editOf(photo), version: photo.version });

// The browser may refuse storage, in a frame or when it is full. The page then still warns.
export function stored(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

// Each tab has keys of its own, so that none overwrites what another could not save.
const TAB = Math.random().toString(36).slice(2);
const prefix = () => `loclearn ${folder.state.folder} `;
const keyOf = (photo) => `${prefix()}${photo.name}\n${TAB}`;

export function save(photo, edit) {
  folder.unsaved.add(Object.assign(photo, edit));
  stored(() => localStorage.setItem(keyOf(photo), JSON.stringify({ ...request(photo), digest: photo.digest })));
  announce();
  flush();
}

function settled(photo) {
  folder.unsaved.delete(photo);
  stored(() => localStorage.removeItem(keyOf(photo)));
}

// Two edits of one photo: every box that either has drawn, and the model's that both have left.
function joined(first, second) {
  const place = ({ label, box }) => JSON.stringify([label, box]);
  const once = (boxes) => [...new Map(boxes.map((one) => [place(one), one])).values()];
  const drawn = once([...first.boxes, ...second.boxes].filter((one) => one.source === "user"));
  const isDrawn = (one) => drawn.some((other) => place(other) === place(one));
  const left = first.boxes.filter((one) => !isDrawn(one) && second.boxes.some((other) => place(other) === place(one)));
  return {
    boxes: [...drawn, ...left],
    rejected: once([...first.rejected, ...second.rejected]).filter((one) => !isDrawn(one)),
    finished: first.finished && second.finished,
    instead: first.instead || second.instead,
  };
}

// What any tab could not save before the page was loaded. An edit follows its photo's content.
function recover() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix()));
  for (const key of keys) {
    const { digest, ...left } = JSON.parse(localStorage.getItem(key));
    const name = key.slice(prefix().length).replace(/\n\w*$/, "");
    const fitting = folder.photos.filter((photo) => (digest ? photo.digest === digest : photo.name === name));
    const photo = fitting.find((one) => one.name === name) ?? fitting[0];
    if (!photo) continue;
    const version = Math.min(left.version, photo.version);
    folder.unsaved.add(Object.assign(photo, folder.unsaved.has(photo) ? joined(photo, left) : left, { version }));
    localStorage.setItem(keyOf(photo), JSON.stringify({ ...request(photo), digest: photo.digest }));
    localStorage.removeItem(key);
  }
}

let flushing = false;
async function flush() {
  if (flushing) return;
  flushing = true;
  for (const photo of folder.unsaved) {
    if (photo.theirs) continue;
    const sent = request(photo);
    try {
      const { version } = await ask("PUT", `photos/${photo.number}`, sent);
      const editedSince = JSON.stringify(sent) !== JSON.stringify(request(photo));
      photo.version = version;
      folder.trouble = null;
      settled(photo);
      if (editedSince) save(photo, {});
    } catch (error) {
      if (error.theirs) photo.theirs = error.theirs;
      else folder.trouble = error;
    }
  }
  flushing = false;
  announce();
}

export function resolve(photo, keep) {
  const theirs = photo.latest?.version > photo.theirs.version ? photo.latest : photo.theirs;
  const edit = keep === "both" ? joined(photo, theirs) : {};
  if (keep !== "theirs") return save(photo, { ...edit, version: theirs.version, theirs: null });
  adopt(photo, theirs);
  settled(photo);
  announce();
}

// Undo must not reach behind another tab's edit, so those are counted.
function adopt(photo, latest) {
  const takeovers = (photo.takeovers ?? 0) + (latest.version > photo.version);
  Object.assign(photo, latest, { takeovers, theirs: null, latest: null });
}

// The open photo and those with unsaved edits never change under the user.
function catchUp(photo) {
  const { latest } = photo;
  if (!latest || folder.unsaved.has(photo)) return;
  if (photo === folder.open) {
    if (latest.version > photo.version) photo.theirs = latest;
    return;
  }
  if (latest.version >= photo.version) adopt(photo, latest);
  photo.latest = null;
}

// The model has learned since the open photo got its boxes, and now has others for it.
export function hasNewer(photo) {
  if (photo.latest?.version !== photo.version || folder.unsaved.has(photo)) return false;
  const near = ({ box }, other) => box.every((side, k) => Math.abs(side - other.box[k]) < 0.25 * (box[2 + (k % 2)] - box[k % 2]));
  const { boxes } = photo.latest;
  return boxes.length !== photo.boxes.length || !boxes.every((one) => photo.boxes.some((other) => near(one, other)));
}

export function takeNewer(photo) {
  if (hasNewer(photo)) adopt(photo, photo.latest);
  announce();
}

export function setOpen(photo) {
  const closed = folder.open;
  folder.open = photo;
  if (closed && closed !== photo) catchUp(closed);
  announce();
}

export async function refresh() {
  try {
    const first = !folder.state;
    const state = await ask("GET", `state/${folder.state?.revision ?? 0}`);
    folder.state = state;
    if (first) folder.photos = state.photos;
    else for (const latest of state.photos) folder.photos[latest.number].latest = latest;
    if (first) stored(recover);
    folder.photos.forEach(catchUp);
    if (!folder.unsaved.size) folder.trouble = null;
  } catch (error) {
    folder.trouble = error;
  }
  await flush();
}
