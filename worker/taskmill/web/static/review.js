// Confirm, correct or undo a cell, by pointer or by key, in its sheet or in a queue.

import { refresh } from "./live.js";
import { fetchPage, Problem, request } from "./requests.js";

const made = []; // this page's decisions, so that each can be taken back
const editedAt = new WeakMap(); // the version that a form showed when the typing began
let isBusy = false; // then no key counts, as it would be about a cell that isn't shown yet

document.addEventListener("submit", (event) => {
  if (!event.target.matches(".decision")) return;
  event.preventDefault();
  event.stopPropagation();
  alone(() => decide(event.target, event.submitter.value));
}, { capture: true });

document.addEventListener("input", ({ target: { form } }) => {
  if (form?.matches(".decision") && !editedAt.has(form)) editedAt.set(form, form.elements.version?.value);
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("#skip")) alone(() => showInTheQueue(queue().dataset.next));
  if (target.closest("#take-back")) alone(takeBack);
});

document.addEventListener("keydown", (event) => {
  const place = document.querySelector("#sheet[open]") ?? queue();
  const field = event.target.closest(".decision :is(input, select)");
  if (!place || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (field) return inAField(event, field);
  const control = [...place.querySelectorAll("[data-key]")].find((c) => c.dataset.key === event.key);
  if (!control || control.hidden) return;
  event.preventDefault();
  if (event.repeat || isBusy) return;
  if (control.matches("button")) return control.click();
  control.focus();
  control.select?.();
});

function inAField(event, field) {
  if (event.key === "Escape" && queue()) document.querySelector("main").focus({ preventScroll: true });
  if (event.key === "Enter" && field.matches("select")) {
    event.preventDefault();
    field.form.querySelector("button").click();
  }
}

function queue() {
  return document.querySelector("#queue[data-next]");
}

async function alone(work) {
  if (isBusy) return;
  isBusy = true;
  const form = document.querySelector(".decision");
  form?.setAttribute("aria-busy", "true");
  document.querySelector("#review-problem")?.remove();
  try {
    await work();
  } catch (problem) {
    const message = document.createElement("p");
    Object.assign(message, { id: "review-problem", className: "problem", role: "alert" });
    message.textContent = problem.message;
    (document.querySelector(".decision") ?? queue()).append(message);
  }
  form?.removeAttribute("aria-busy");
  isBusy = false;
}

async function decide(form, action) {
  const { row, column, version: shown, value, unit, note } = Object.fromEntries(new FormData(form));
  const version = editedAt.has(form) ? editedAt.get(form) : shown;
  const isEdited = [form.elements.value, form.elements.unit].some(hasChanged);
  if (action === "confirm" && isEdited) throw new Problem("You have changed the value. Save it, or put it back.");
  if (action === "correct" && !value.trim()) throw new Problem("Give a value, or choose “Not stated”.");
  const fields = { confirm: { note }, correct: { value, unit, note }, empty: { value: null, note } }[action];
  const route = action === "empty" ? "correct" : action;
  const item = await post(form.dataset.api, route, { row, column, version, ...fields }).catch((problem) => {
    // The message has said what the other reviewer set, so a second try overrules them knowingly.
    if (problem.field === "version") editedAt.set(form, undefined);
    throw problem;
  });
  editedAt.delete(form);
  if (!queue()) {
    await refresh();
    return form.reset();
  }
  const { here, next } = queue().dataset;
  if (action !== "undo") made.push({ api: form.dataset.api, row, column, version: item.version, here });
  await showInTheQueue(next);
}

function hasChanged(field) {
  if (!field?.options) return Boolean(field) && field.value !== field.defaultValue;
  return field.selectedIndex !== Math.max(0, [...field.options].findIndex((o) => o.defaultSelected));
}

async function takeBack() {
  const { api, here, ...cell } = made.pop();
  await post(api, "undo", cell);
  await showInTheQueue(here);
}

async function post(api, route, body) {
  const headers = { "Content-Type": "application/json" };
  return (await request(`${api}/${route}`, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

// The queue's page is never updated by itself, so a key is always about the cell that it shows.
async function showInTheQueue(url) {
  queue().replaceWith((await fetchPage(url)).querySelector("#queue"));
  history.replaceState(null, "", url);
  document.querySelector("#take-back").hidden = !made.length;
  document.querySelector("main").focus({ preventScroll: true });
  scrollTo(0, 0);
}
