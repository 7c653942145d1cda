// What the user does: forms go to the API, and a line of the timeline loads when it is opened.

import { fetchPage, refresh, request } from "./live.js";

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const problem = form.querySelector(".problem");
  form.ariaBusy = "true";
  try {
    const response = await request(form.action, { method: "POST", ...bodyOf(form) });
    problem.textContent = "";
    form.reset();
    if ("opens" in form.dataset) location.assign(`/objectives/${(await response.json()).id}`);
    else await refresh();
  } catch (error) {
    problem.textContent = error.message;
  } finally {
    form.ariaBusy = null;
  }
});

function bodyOf(form) {
  const data = new FormData(form);
  if (form.enctype === "multipart/form-data") {
    const bytes = data.getAll("docs").reduce((sum, file) => sum + (file.size ?? 0), 0);
    if (bytes > form.dataset.largestMb * 1e6) {
      throw new Error(`The files are over ${form.dataset.largestMb} MB. Use \`taskmill index add\`.`);
    }
    return { body: data };
  }
  const given = Object.fromEntries([...data].filter(([, value]) => value !== ""));
  return { body: JSON.stringify(given), headers: { "Content-Type": "application/json" } };
}

document.addEventListener("keydown", (event) => {
  const sends = event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing;
  if (sends && event.target.matches("textarea")) event.target.form.requestSubmit();
});

async function onToggle({ target }) {
  target.querySelector("blockquote mark")?.scrollIntoView({ block: "nearest" });
  const body = target.dataset.loads && target.querySelector("[data-keep]");
  if (!body || !target.open || body.firstElementChild) return;
  try {
    body.replaceChildren(...(await fetchPage(target.dataset.loads)).querySelector("main").children);
  } catch (error) {
    body.textContent = error.message;
  }
}

document.addEventListener("toggle", onToggle, { capture: true });
