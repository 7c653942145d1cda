// While the page changes, keep what the user looks at in place, and don't let a click go astray.

const SETTLING_MS = 1000;
const DECIDING = "form[data-decides] button";
const settling = new WeakMap();

export function steadily(change) {
  const focused = document.activeElement;
  const aroundFocus = lineageOf(focused);
  const anchors = anchorsNow(focused).map((element) => [element, topOf(element)]);
  const places = new Map([...document.querySelectorAll(DECIDING)].map((b) => [b, placeOf(b)]));
  change();
  if (document.activeElement !== focused) refocus(aroundFocus);
  const shift = commonest(anchors.filter(([e]) => e.isConnected).map(([e, top]) => topOf(e) - top));
  if (shift) scrollBy(0, shift);
  for (const button of document.querySelectorAll(DECIDING)) {
    if (places.get(button) !== placeOf(button)) settle(button);
  }
}

// A deciding button that has just come or moved takes no click for a moment. Nor is any form sent
// by the second half of a double click, which was meant for whatever stood there before.
document.addEventListener("click", (event) => {
  const button = event.target.closest("form[method=post] button");
  const isByPointer = event.detail > 0;
  if (button && isByPointer && (event.detail > 1 || button.ariaDisabled)) event.preventDefault();
});

function settle(button) {
  clearTimeout(settling.get(button));
  button.ariaDisabled = "true";
  settling.set(button, setTimeout(() => (button.ariaDisabled = null), SETTLING_MS));
}

function anchorsNow(focused) {
  if (focused.matches("input, textarea, select") && isInView(focused)) return [focused];
  if (scrollY === 0) return [];
  return [...document.querySelectorAll("main :is([id], p, li, h2)")].filter(isInView);
}

// If the element is gone, its place keeps the focus, so that Tab goes on from there.
export function refocus(lineage) {
  const kept = lineage.find((element) => element.isConnected);
  if (kept.tabIndex < 0) kept.tabIndex = -1;
  kept.focus({ preventScroll: true });
}

export function lineageOf(element) {
  return element ? [element, ...lineageOf(element.parentElement)] : [];
}

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight && bottom > top;
}

function topOf(element) {
  return element.getBoundingClientRect().top;
}

function placeOf(button) {
  const { left, top } = button.getBoundingClientRect();
  return `${Math.round(left / 4)} ${Math.round(top / 4)} ${button.form.action}`;
}

function commonest(shifts) {
  const groups = [...Map.groupBy(shifts, Math.round).values()];
  return groups.sort((one, other) => other.length - one.length)[0]?.[0];
}
