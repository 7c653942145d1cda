// Send a form, and show what is wrong with it beside the field at fault.

import { keepDraft, restoreDrafts } from "./drafts.js";
import { go, refresh } from "./live.js";
import { Problem, request } from "./requests.js";

const notice = document.querySelector("#notice");
let problemsShown = 0;

export function search(form) {
  const url = new URL(location);
  for (const [name, value] of new FormData(form)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return go(url);
}

export async function send(form) {
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  clearProblem(form);
  form.ariaBusy = "true";
  let isDecided = false;
  try {
    const method = form.dataset.method ?? "POST";
    const sentTexts = textsOf(form);
    const response = await request(form.action, { method, ...(await bodyOf(form)) });
    clearWhatWasSent(form, sentTexts);
    keepDraft(form);
    const saying = form.querySelector("[data-says]");
    if (saying) announce(saying.dataset.says);
    if (form.dataset.goesTo) return leave(form, form.dataset.goesTo);
    if (form.dataset.opens) {
      const id = method === "POST" ? (await response.json()).id : "";
      return leave(form, form.dataset.opens + id);
    }
    isDecided = "decides" in form.dataset;
  } catch (problem) {
    show(form, problem);
  }
  const free = () => (form.ariaBusy = null);
  // Until an update succeeds, the page still offers what has been done.
  if (isDecided) document.addEventListener("refreshed", free, { once: true });
  else free();
  refresh();
}

function textsOf(form) {
  const fields = [...form.elements].filter((field) => ["text", "textarea"].includes(field.type));
  return new Map(fields.map((field) => [field, field.value]));
}

// What was typed while the form was on its way stays.
function clearWhatWasSent(form, sentTexts) {
  const texts = textsOf(form);
  form.reset();
  for (const [field, text] of texts) {
    const sent = sentTexts.get(field) ?? "";
    if (text !== sent) field.value = text.startsWith(sent) ? text.slice(sent.length) : text;
  }
}

// The form stays busy, so that it isn't sent twice, until going back restores its page.
function leave(form, url) {
  addEventListener("pageshow", () => (form.ariaBusy = null), { once: true });
  location.assign(url);
}

async function bodyOf(form) {
  const invalid = [...form.elements].find((field) => !field.validity.valid);
  if (invalid) throw new Problem(invalid.validationMessage, { field: invalid.name });
  const data = new FormData(form);
  if (form.enctype === "multipart/form-data") {
    await checkFiles(data.getAll("docs").filter((file) => file.name), form.dataset);
    return { body: data };
  }
  const given = Object.fromEntries([...data].filter(([, value]) => value !== ""));
  return { body: JSON.stringify(given), headers: { "Content-Type": "application/json" } };
}

async function checkFiles(files, { largestMb, mostFiles }) {
  const refuse = (message) => {
    throw new Problem(message, { field: "docs" });
  };
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (bytes > largestMb * 1e6 || files.length > mostFiles) {
    refuse(`Choose up to ${mostFiles} files and ${largestMb} MB.`);
  }
  for (const file of files) {
    const changed = `${file.name} has been changed or moved since you chose it. Choose it again.`;
    await file.slice(0, 1).arrayBuffer().catch(() => refuse(changed));
  }
}

function show(form, problem) {
  const field = fieldNamed(form, problem.field);
  if (!field && ("decides" in form.dataset || !form.isConnected)) {
    return announce(problem.message); // apart from the form, which may be about to go
  }
  const message = document.createElement("p");
  Object.assign(message, { className: "problem", role: "alert", id: `problem-${++problemsShown}` });
  message.textContent = problem.message;
  (field?.closest(".field") ?? form).append(message);
  if (!field) return;
  field.closest("details")?.setAttribute("open", "");
  field.ariaInvalid = "true";
  field.setAttribute("aria-describedby", message.id);
  field.focus();
}

function announce(message) {
  notice.hidden = false;
  notice.querySelector("p").textContent = message;
}

// Of several with one name, the one that has been filled in.
function fieldNamed(form, name) {
  const isNamed = (field) => [field.name, field.dataset.field].includes(name);
  const named = [...form.elements].filter((field) => field.type !== "hidden" && isNamed(field));
  return named.find((field) => (field.type === "checkbox" ? field.checked : field.value)) ?? named[0];
}

function clearProblem(form) {
  notice.hidden = true;
  for (const message of form.querySelectorAll(".problem")) message.remove();
  for (const field of form.elements) {
    field.ariaInvalid = null;
    field.removeAttribute("aria-describedby");
  }
}

for (const { form, name } of restoreDrafts()) {
  show(form, new Problem("Your draft was kept, but its files weren't. Choose them again.", { field: name }));
}

notice.querySelector("button").addEventListener("click", () => (notice.hidden = true));
