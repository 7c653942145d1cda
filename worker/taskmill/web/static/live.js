// Keep the page current while it is in view, and say so when that fails.

import { patch } from "./patch.js";

const EVERY_MS = 1500;
const HIDDEN_EVERY_MS = 30_000; // the title still shows what waits
const PATIENCE_MS = 10_000;

const main = document.querySelector("main");
const outage = document.querySelector("#outage");
let timer;
let latest = 0;

export async function request(url, options = {}) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The dashboard can't be reached. Is `taskmill dashboard` still running?");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? `The dashboard answered with status ${response.status}.`);
}

export async function fetchPage(url) {
  const response = await request(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

export async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const [page, error] = await fetchPage(location.href).then(
    (fetched) => [fetched, null],
    (failure) => [null, failure],
  );
  if (turn !== latest) return;
  timer = setTimeout(refresh, document.hidden ? HIDDEN_EVERY_MS : EVERY_MS);
  const said = error ? `${error.message} This page keeps trying.` : "";
  if (outage.textContent !== said) outage.textContent = said;
  outage.hidden = !error || Boolean(main.querySelector("#refusal"));
  if (page) {
    document.title = page.title;
    const focused = document.activeElement;
    patch(main, page.querySelector("main"));
    if (focused !== document.activeElement) focused.focus({ preventScroll: true }); // it moved
  }
}

if (main.hasAttribute("data-live")) {
  timer = setTimeout(refresh, EVERY_MS);
  document.addEventListener("visibilitychange", refresh);
}
