// Make a live element equal to a freshly rendered one, touching only what differs, so that scroll
// positions, focus, selections and typed text stay. An element with an id keeps its identity.

import { holdsItsPlace } from "./answered.js";

const THE_USERS = new Set([
  ...["open", "style", "tabindex"],
  ...["aria-busy", "aria-disabled", "aria-invalid", "aria-describedby"],
]);
const DRAFTS = "form[method=post]:not([data-decides]) input";
const BEING_READ = "[data-loads][open], :popover-open";

export function patch(live, fresh) {
  if (live.nodeType !== Node.ELEMENT_NODE) {
    if (live.nodeValue !== fresh.nodeValue) live.nodeValue = fresh.nodeValue;
  } else if (!live.hasAttribute("data-keep") && !live.isEqualNode(fresh)) {
    patchAttributes(live, fresh);
    patchChildren(live, fresh);
  }
}

function patchAttributes(live, fresh) {
  for (const name of new Set([...live.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (THE_USERS.has(name) || value === live.getAttribute(name)) continue;
    if (value === null) live.removeAttribute(name);
    else live.setAttribute(name, value);
  }
}

export function patchChildren(live, fresh) {
  const unused = Map.groupBy(live.childNodes, kindOf);
  const pairs = [...fresh.childNodes].map((node) => [unused.get(kindOf(node))?.shift(), node]);
  const leftOver = new Set([...unused.values()].flat());
  for (const node of leftOver) if (!isInUse(node)) node.remove();
  let position = live.firstChild;
  for (const [kept, node] of pairs) {
    if (kept) patch(kept, node);
    // Moving an element closes its popover and drops its focus, so text gives way instead.
    const givesWay = (other) => leftOver.has(other) || (kept?.tagName && other && !other.tagName);
    while (givesWay(position)) position = position.nextSibling;
    if (kept && kept === position) position = position.nextSibling;
    else live.insertBefore(kept ?? node, position);
  }
}

// What the user is reading or has typed stays, though the fresh page lacks it.
function isInUse(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return false;
  const fields = [...node.querySelectorAll(DRAFTS)];
  const hasDraft = fields.some((field) => field.value !== field.defaultValue);
  const isBeingRead = node.matches(`.problem, ${BEING_READ}`) || node.querySelector(BEING_READ);
  return hasDraft || isBeingRead || holdsItsPlace(node);
}

function kindOf(node) {
  return `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;
}
