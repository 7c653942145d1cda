// Turn and zoom the pages of a cited file, and mark the quote on its own page.

import { request } from "./requests.js";

customElements.define("page-viewer", class extends HTMLElement {
  #count;

  connectedCallback() {
    this.onclick = (event) => this.#click(event.target);
    this.onkeydown = (event) => this.#press(event);
    this.#picture.onload = () => this.#loaded();
    this.#picture.onerror = () => (this.querySelector(".bad").hidden = false);
    if (this.#picture.naturalWidth) this.#loaded();
  }

  get #picture() {
    return this.querySelector("img");
  }

  get #page() {
    return Number(this.dataset.page);
  }

  #click({ dataset }) {
    if (dataset.turn) this.#show(this.#page + Number(dataset.turn));
    if (dataset.goesTo) this.#show(Number(dataset.goesTo));
    if ("zoom" in dataset) {
      this.querySelector("[data-zoom]").ariaPressed = this.classList.toggle("zoomed");
      this.#scrollToTheQuote();
    }
  }

  #press(event) {
    const turn = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (turn && !event.altKey && !this.classList.contains("zoomed")) this.#show(this.#page + turn);
  }

  #show(page) {
    if (page === this.#page) return this.#scrollToTheQuote();
    if (page < 1 || page > this.#count) return;
    this.dataset.page = page;
    this.querySelector(".bad").hidden = true;
    for (const box of this.querySelectorAll("rect")) box.classList.remove("shown");
    this.#picture.src = `${this.dataset.url}/pages/${page}`;
  }

  async #loaded() {
    for (const box of this.querySelectorAll("rect")) {
      box.classList.toggle("shown", box.dataset.page === this.dataset.page);
    }
    this.#scrollToTheQuote();
    this.#count ??= await request(`${this.dataset.url}/pages`).then(
      async (response) => (await response.json()).pages,
      () => undefined,
    );
    const total = this.#count ? ` of ${this.#count}` : "";
    this.querySelector("[role=status]").textContent = `Page ${this.#page}${total}`;
    this.querySelector("[data-turn='-1']").ariaDisabled = this.#page === 1 ? "true" : null;
    this.querySelector("[data-turn='1']").ariaDisabled = this.#page === this.#count ? "true" : null;
  }

  #scrollToTheQuote() {
    const paper = this.querySelector(".paper");
    const box = this.querySelector("rect.shown");
    const [x, y] = box ? [box.x.baseVal.value, box.y.baseVal.value] : [0, 0];
    paper.scrollTo(x * paper.scrollWidth - 16, y * paper.scrollHeight - paper.clientHeight / 3);
  }
});
