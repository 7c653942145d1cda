// What the user does: send a form, follow a link within the page, or open a cell, task or call.

import "./claims.js";
import { search, send } from "./forms.js";
import { go } from "./live.js";
import { patchChildren } from "./patch.js";
import { fetchPage } from "./requests.js";
import "./review.js";
import { lineageOf, refocus } from "./steady.js";
import "./viewer.js";

const sheet = document.querySelector("#sheet");
let opened; // what the sheet shows, and where it was opened from

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.id === "sign-in" || form.method === "dialog") return;
  event.preventDefault();
  if (form.method === "post") send(form);
  else search(form);
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("form[role=search] select")) search(target.form);
});

document.addEventListener("keydown", (event) => {
  const sends = event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing;
  if (sends && event.target.matches("textarea")) event.target.form.requestSubmit();
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("main[data-live] a[href^='?']");
  const opener = event.target.closest("[data-sheet]");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    go(link.href).then(() => bringIntoView(document.getElementById(link.dataset.shows)));
  } else if (opener) {
    openSheet(opener);
  } else if (event.target === sheet && event.detail === 1) {
    sheet.close(); // a click on its backdrop
  }
});

// The focus goes along, so that Tab goes on from what is shown.
function bringIntoView(element) {
  if (!element) return;
  element.scrollIntoView();
  refocus([element]);
}

async function openSheet(opener) {
  const asked = { url: opener.dataset.sheet, around: lineageOf(opener) };
  opened = asked;
  const content = await contentOf(asked.url);
  if (asked !== opened) return;
  sheet.querySelector(".body").replaceChildren(...content);
  if (!sheet.open) sheet.showModal();
  showQuote(sheet);
}

document.addEventListener("refreshed", async () => {
  const shown = sheet.open && opened;
  const page = shown && (await fetchPage(shown.url).catch(() => null));
  if (page && shown === opened) patchChildren(sheet.querySelector(".body"), page.querySelector("main"));
});

// The browser gives the focus back to the opener, unless an update has taken that away.
sheet.addEventListener("close", () => {
  const isLost = document.activeElement === document.body || sheet.contains(document.activeElement);
  if (isLost) refocus(opened.around);
});

async function contentOf(url) {
  try {
    return (await fetchPage(url)).querySelector("main").children;
  } catch (problem) {
    return [problem.message];
  }
}

function showQuote(place) {
  place.querySelector("blockquote mark")?.scrollIntoView({ block: "nearest" });
}

async function onToggle({ target }) {
  if (target.matches(":popover-open")) showQuote(target);
  const body = target.dataset.loads && target.querySelector("[data-keep]");
  if (body && target.open && !body.firstElementChild) {
    body.replaceChildren(...(await contentOf(target.dataset.loads)));
  }
}

document.addEventListener("toggle", onToggle, { capture: true });
