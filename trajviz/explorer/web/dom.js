// Small helpers for the document. Text only ever enters it as text.

export const find = (selector, root = document) => root.querySelector(selector);

export const fromTemplate = (id) => find(`#${id}`).content.firstElementChild.cloneNode(true);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** For matching what the reader types against a name. */
export const simplified = (text) => text.toLowerCase().replace(/[\s_-]/g, "");

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function setStyles(node, variables) {
  for (const [name, value] of Object.entries(variables)) node.style.setProperty(`--${name}`, value);
}

export function colourDot(colour) {
  const dot = element("i", { className: "dot" });
  dot.style.background = colour;
  return dot;
}
