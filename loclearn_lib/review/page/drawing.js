// Elements are built one by one, so that no name is ever read as markup.

import { classNames } from "./folder.js";

// Okabe and Ito's, which colour-blind people can tell apart.
const COLOURS = ["#f0e442", "#56b4e9", "#e69f00", "#cc79a7", "#009e73", "#d55e00", "#0072b2"];
export const colourOf = (name) => COLOURS[Math.max(classNames().indexOf(name), 0) % COLOURS.length];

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

export const rectangle = ([x0, y0, x1, y1], kind, stroke = "#fff") =>
  shape("rect", { x: x0, y: y0, width: x1 - x0, height: y1 - y0, class: kind, stroke });

export function picture(kind, { number, size: [width, height] }) {
  return shape("image", { href: `${kind}/${number}.jpg`, width, height, preserveAspectRatio: "none" });
}

export function outlines({ box, mask, source, label }, selected = false) {
  const colour = colourOf(label), pieces = mask.map((piece) => shape("polygon", { points: piece.join(" "), fill: colour }));
  return [...pieces, rectangle(box, "rim"), rectangle(box, selected ? `${source} selected` : source, colour)];
}

export function framed(kind, photo, boxes) {
  return shape("svg", { viewBox: `0 0 ${photo.size.join(" ")}` }, picture(kind, photo), ...boxes.flatMap((one) => outlines(one)));
}

export function offer(list, options) {
  const key = JSON.stringify(options);
  if (list.dataset.options === key) return;
  const chosen = list.value;
  list.dataset.options = key;
  list.replaceChildren(...options.map(([value, text]) => element("option", { value }, text)));
  if (options.some(([value]) => value === chosen)) list.value = chosen;
}
