// The folder as this tab knows it. An edit stays in the browser until the server has it on disk.

export const folder = { photos: [], state: null, open: null, unsaved: new Set(), trouble: null };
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
function stored(photo, use) {
  try {
    return use(localStorage, `loclearn ${folder.state.folder} ${photo.name}`);
  } catch {
    return null;
  }
}

export function save(photo, edit) {
  folder.unsaved.add(Object.assign(photo, edit));
  stored(photo, (storage, key) => storage.setItem(key, JSON.stringify(request(photo))));
  announce();
  flush();
}

function settled(photo) {
  folder.unsaved.delete(photo);
  stored(photo, (storage, key) => storage.removeItem(key));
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

export function resolve(photo, keepMine) {
  const theirs = photo.latest?.version > photo.theirs.version ? photo.latest : photo.theirs;
  if (keepMine) return save(photo, { version: theirs.version, theirs: null });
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
    for (const photo of folder.photos) {
      const left = first && stored(photo, (storage, key) => JSON.parse(storage.getItem(key)));
      if (left) folder.unsaved.add(Object.assign(photo, left));
      catchUp(photo);
    }
    if (!folder.unsaved.size) folder.trouble = null;
  } catch (error) {
    folder.trouble = error;
  }
  await flush();
}
