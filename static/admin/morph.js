// Brings a part of the page up to date by changing only what differs, so that scroll, focus,
// a selection and half-typed input all stay.

/** Attributes that the user or our scripts set, and that the server knows nothing of. */
const BROWSER_ATTRIBUTES = ["open", "aria-busy"];

/**
 * Makes `old` look like `fresh`. It moves nodes out of `fresh`, which is of no use afterwards.
 *
 * @param {Node} old
 * @param {Node} fresh
 */
export function morph(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !BROWSER_ATTRIBUTES.includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }

  const unused = [...old.childNodes];
  const children = [...fresh.childNodes].map((child) => {
    const index = unused.findIndex((candidate) => identity(candidate) === identity(child));
    if (index < 0) return child;
    const [match] = unused.splice(index, 1);
    morph(match, child);
    return match;
  });
  for (const child of unused) child.remove();

  // Moving an element takes its focus away, so everything else moves around the one that has it.
  const focused = children.find((child) => child.contains(document.activeElement));
  let next = old.firstChild;
  for (const child of children) {
    if (child === next || child === focused) next = child.nextSibling;
    else old.insertBefore(child, next);
  }
}

/**
 * An old node is reused only for a fresh one with the same identity. That includes its id and its
 * target, so a row, a form or a button never turns into another under the admin's pointer.
 *
 * @param {Node} node
 */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const target = node.getAttribute(node.matches("[data-dialog]") ? "href" : "action");
  return `${node.nodeName}#${node.getAttribute("id")} ${target}`;
}
