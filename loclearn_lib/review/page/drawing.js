// Elements are built one by one, so that no name is ever read as markup.

export const $ = (id) => document.getElementById(id);
export const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const rectangle = ([x0, y0, x1, y1], kind) =>
  shape("rect", { x: x0, y: y0, width: x1 - x0, height: y1 - y0, class: kind });

export function picture(kind, { number, size: [width, height] }) {
  return shape("image", { href: `${kind}/${number}.jpg`, width, height, preserveAspectRatio: "none" });
}

export function outlines({ box, mask, source }, selected = false) {
  const pieces = mask.map((piece) => shape("polygon", { points: piece.join(" ") }));
  return [...pieces, rectangle(box, "rim"), rectangle(box, selected ? `${source} selected` : source)];
}

export function offer(list, options) {
  const key = JSON.stringify(options);
  if (list.dataset.options === key) return;
  const chosen = list.value;
  list.dataset.options = key;
  list.replaceChildren(...options.map(([value, text]) => element("option", { value }, text)));
  if (options.some(([value]) => value === chosen)) list.value = chosen;
}
