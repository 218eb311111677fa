// Views describe the page with `h`, and `render` changes only what differs, so focus, a selection
// and a button that is being pressed all stay. Text goes in as text nodes and never as markup.

/**
 * Props are attributes under their HTML names, and listeners under names such as `onclick`. False
 * leaves an attribute out. An element is reused only for a view with the same `key`, so a button
 * never changes its target under the pointer.
 * @typedef {Record<string, string | number | boolean | null | undefined | Listener>} Props
 * @typedef {(event: Event) => unknown} Listener
 *
 * @typedef {{ tag: string, props: Props, children: Child[] }} View
 * @typedef {View | string | false | null | undefined} Child
 */

/** What each element was last drawn from. @type {WeakMap<Node, View>} */
const drawn = new WeakMap();

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Describes an element. Children that are false, null or undefined are left out.
 *
 * @param {string} tag
 * @param {Props} props
 * @param {Child[]} children
 * @returns {View}
 */
export const h = (tag, props, ...children) => ({ tag, props, children });

/** @param {View | string | undefined} view */
const identity = (view) => (typeof view === "object" ? `${view.tag} ${view.props.key}` : "text");

/** Makes these the element's children. @param {Element} parent @param {Child[]} children */
export function render(parent, ...children) {
  const unused = [...parent.childNodes];
  const nodes = children
    .filter((child) => !!child)
    .map((child) => {
      const view = /** @type {View | string} */ (child);
      const index = unused.findIndex((node) => identity(drawn.get(node)) === identity(view));
      const [old] = index < 0 ? [] : unused.splice(index, 1);
      return typeof view === "string" ? updateText(old, view) : updateElement(old, view);
    });
  for (const node of unused) node.remove();
  nodes.forEach((node, index) => {
    const present = parent.childNodes[index] ?? null;
    if (present !== node) parent.insertBefore(node, present);
  });
}

/** @param {Node | undefined} old @param {string} value */
function updateText(old, value) {
  const node = old ?? new Text();
  if (node.nodeValue !== value) node.nodeValue = value;
  return node;
}

/** @param {Node | undefined} old @param {View} view */
function updateElement(old, view) {
  const node = /** @type {Element} */ (old ?? document.createElement(view.tag));
  const before = drawn.get(node)?.props ?? {};
  for (const name of Object.keys({ ...before, ...view.props })) {
    const value = view.props[name];
    // A click changes `checked` without the view knowing, so it is set each time.
    if (name === "checked" || name.startsWith("on")) Object.assign(node, { [name]: value });
    // The same goes for `selected`, but setting it needlessly would disturb an open list.
    else if (name === "selected") selectIfChanged(/** @type {HTMLOptionElement} */ (node), !!value);
    else if (name === "key" || value === before[name]) continue;
    else if (value === false || value === null || value === undefined) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : String(value));
  }
  drawn.set(node, view);
  render(node, ...view.children);
  return node;
}

/** @param {HTMLOptionElement} option @param {boolean} selected */
function selectIfChanged(option, selected) {
  if (drawn.get(option)?.props.selected !== selected) option.selected = selected;
}
