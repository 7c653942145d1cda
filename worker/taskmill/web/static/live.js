// Keep the page current while it is in view, and say so when that fails.

import { retireAnswered } from "./answered.js";
import { patch } from "./patch.js";
import { fetchPage } from "./requests.js";
import { steadily } from "./steady.js";

const EVERY_MS = 1500;
const HIDDEN_EVERY_MS = 30_000; // the title still shows what waits

const main = document.querySelector("main");
const outage = document.querySelector("#outage");
let timer;
let latest = 0;

export async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const [page, problem] = await fetchPage(location.href).then(
    (fetched) => [fetched, null],
    (failure) => [null, failure],
  );
  if (turn !== latest) return;
  if (problem?.status === 404) return sayThatItIsGone();
  timer = setTimeout(refresh, document.hidden ? HIDDEN_EVERY_MS : EVERY_MS);
  const said = problem ? `${problem.message} What you see may be out of date.` : "";
  if (outage.textContent !== said) outage.textContent = said;
  outage.hidden = !problem || Boolean(main.querySelector("#refusal"));
  if (page) {
    document.title = page.title;
    steadily(() => {
      retireAnswered(main, page);
      patch(main, page.querySelector("main"));
    });
    document.dispatchEvent(new Event("refreshed"));
  }
}

// The page that deletes it is about to leave, and a reload would keep it here.
function sayThatItIsGone() {
  if (!main.querySelector("form[data-method=DELETE][aria-busy]")) location.reload();
}

// Searching, sorting and paging change the page in place, so that a draft stays.
export async function go(url) {
  history.pushState(null, "", url);
  await refresh();
}

if (main.hasAttribute("data-live")) {
  timer = setTimeout(refresh, EVERY_MS);
  document.addEventListener("visibilitychange", refresh);
  addEventListener("popstate", async () => {
    await refresh();
    for (const form of main.querySelectorAll("form[role=search]")) form.reset();
  });
}
