// The page is drawn anew from its data, and then merged into what is on screen.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

const handlers = /** @type {const} */ (["onclick", "oninput", "onsubmit"]);
const drawings = new Set(["svg", "path", "line"]);

/**
 * Makes an element. A string child is always text.
 * @param {string} name A tag, and then any classes, as in "p.note".
 * @param {Attributes} [attributes]
 * @param {...Child} children
 * @returns {Element}
 */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = drawings.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const each of classes) element.classList.add(each);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, key, value);
    else if (value !== false && value !== undefined) element.setAttribute(key, value === true ? "" : String(value));
  }
  // What is absent keeps its place, so that its coming does not replace what follows it.
  element.append(...children.map((child) => (child instanceof Node ? child : child || child === 0 ? String(child) : "")));
  return element;
}

/**
 * Changes only what differs, so that focus, selection and typed text stay.
 * @param {Node} shown
 * @param {Node} wanted
 */
export function mergeChildren(shown, wanted) {
  const present = [...shown.childNodes];
  const next = [...wanted.childNodes];
  for (const [i, node] of next.entries()) {
    if (i >= present.length) shown.appendChild(node);
    else if (present[i].nodeName !== node.nodeName) present[i].replaceWith(node);
    else merge(present[i], node);
  }
  for (const node of present.slice(next.length)) node.remove();
}

/**
 * @param {Node} shown
 * @param {Node} wanted
 */
function merge(shown, wanted) {
  if (!(shown instanceof Element && wanted instanceof Element)) {
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  for (const handler of handlers) Reflect.set(shown, handler, Reflect.get(wanted, handler));
  mergeChildren(shown, wanted);
}

/** Asks for the page to be drawn again. */
export function redraw() {
  dispatchEvent(new Event("redraw"));
}

/**
 * Makes a form whose fields are handed over instead of being sent.
 * @param {string} name
 * @param {(field: (name: string) => string) => void} submit
 * @param {...Child} children
 */
export function form(name, submit, ...children) {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const fields = new FormData(event.target);
    submit((field) => String(fields.get(field)).trim());
  };
  return h(name, { onsubmit }, ...children);
}
