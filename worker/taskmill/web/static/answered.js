// A request that has been answered keeps its place, saying what was decided, for as long as the
// user is at the requests. So the next one never comes under a pointer that has not moved.

export function retireAnswered(live, fresh) {
  for (const card of live.querySelectorAll(".request")) {
    if (fresh.getElementById(card.id)) continue;
    const decision = fresh.getElementById(`decision-${card.dataset.request}`);
    const hadFocus = card.contains(document.activeElement);
    const outcome = Object.assign(document.createElement("p"), { role: "status" });
    outcome.append(...(decision?.cloneNode(true).childNodes ?? ["This no longer waits for an answer."]));
    card.style.minHeight = `${card.offsetHeight}px`;
    card.lastElementChild.replaceWith(outcome);
    card.classList.replace("request", "answered");
    Object.assign(card, { id: `answered-${card.id}`, tabIndex: -1 });
    if (hadFocus) card.focus({ preventScroll: true });
  }
}

export function holdsItsPlace(element) {
  const isAtRequests = element.parentElement.matches(":hover") || element.matches(":focus-visible");
  return element.matches(".answered") && isAtRequests;
}
