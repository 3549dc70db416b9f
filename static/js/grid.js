// The grid. Ticks and changed codes live only in the page, until the ticked rows are accepted.

import { awaiting, shown } from "./keys.js";

const SEARCH_DELAY_MS = 150;

const byId = (id) => document.getElementById(id);
const form = byId("ticked");
const lines = [...form.querySelectorAll("tr[data-row]")];
const boxOf = (line) => line.querySelector("[name=rows]");
const boxesIn = (part) => [...part.querySelectorAll("[name=rows]:enabled")];
const ticked = () => boxesIn(form).filter((box) => box.checked);
let current = lines[0];
let isSaved = false;

function moveTo(line) {
  if (!line) return;
  current.removeAttribute("aria-current");
  current = line;
  line.setAttribute("aria-current", "true");
  line.scrollIntoView({ block: "nearest" });
}

const step = (by) => moveTo(lines[lines.indexOf(current) + by]);

function tick(boxes, checked) {
  for (const box of boxes) box.checked = checked;
  const button = byId("accept-ticked");
  if (!button) return;
  button.querySelector("[data-ticked]").textContent = ticked().length;
  button.disabled = !ticked().length;
}

function toggle(part) {
  const boxes = boxesIn(part);
  tick(boxes, !boxes.every((box) => box.checked));
}

// Changing a code

const lineUrl = (action, values) => `${form.dataset.lines}${current.dataset.prediction}/${action}/?${new URLSearchParams(values)}`;
const request = (verb, url, options) => htmx.ajax(verb, url, { source: document.body, ...options }).catch(() => {});
const found = () => [...byId("results").querySelectorAll("input")];
let searchTimer;

function search() {
  request("GET", lineUrl("codes", { query: byId("query").value }), { source: "#results", target: "#results" });
}

function openChange() {
  const facts = [...current.cells].slice(1, 5).map((cell) => cell.textContent.trim());
  byId("change-subject").textContent = facts.filter(Boolean).join(" · ");
  byId("query").value = "";
  byId("results").replaceChildren();
  byId("change").showModal();
  search();
}

function takeFound() {
  // What is listed may still be the answer to fewer letters, or for another row.
  const { query, prediction } = byId("results").firstElementChild?.dataset ?? {};
  const chosen = found().find((radio) => radio.checked);
  if (chosen && query === byId("query").value.trim() && prediction === current.dataset.prediction) take(chosen.value);
}

async function take(pick) {
  const line = current;
  const cell = line.querySelector(".code-chosen");
  document.querySelector("dialog[open]")?.close();
  document.activeElement.blur();
  awaiting("save");
  await request("GET", lineUrl("pick", { pick }), { target: cell });
  if (cell.querySelector("input")?.value === pick) {
    boxOf(line).disabled = false;
    tick([boxOf(line)], true);
    step(1);
  }
  shown();
}

byId("query")?.addEventListener("input", () => {
  clearTimeout(searchTimer);
  searchTimer = setTimeout(search, SEARCH_DELAY_MS);
});
byId("results")?.addEventListener("dblclick", takeFound);

// Accepting

async function accept(confirmed) {
  const question = byId("confirm");
  question.close();
  question.replaceChildren();
  awaiting("save");
  await request("POST", form.dataset.accept, { source: form, target: question, values: { confirmed } });
  if (isSaved) return;
  if (question.children.length) question.showModal();
  shown();
}

// The page is drawn afresh once the rows are saved.
form.addEventListener("htmx:beforeOnLoad", ({ detail }) => (isSaved = detail.xhr.getResponseHeader("HX-Refresh") === "true"));

function press(button) {
  const { dataset } = button;
  if (dataset.step) step(Number(dataset.step));
  else if (dataset.takes) take(dataset.takes);
  else if ("changes" in dataset) openChange();
  else if ("ticksGroup" in dataset) toggle(button.closest("tbody"));
  else if ("confirmed" in dataset) accept(true);
  else if (dataset.foundStep) {
    const next = found()[found().findIndex((radio) => radio.checked) + Number(dataset.foundStep)];
    next?.click();
    next?.scrollIntoView({ block: "nearest" });
  } else if (dataset.unticks) {
    const doubtful = lines.filter((line) => dataset.unticks.split(",").includes(line.dataset.row));
    tick(doubtful.map(boxOf), false);
  } else if (button.id === "tick-and-go") {
    toggle(current);
    step(1);
  } else if (button.id === "open-exclude" && boxOf(current)) byId("exclude").showModal();
  else if (button.id === "take-found") takeFound();
  else if (button.id === "accept-ticked") accept(false);
}

document.addEventListener("click", ({ target }) => {
  moveTo(target.closest("tr[data-row]"));
  const button = target.closest("button");
  if (button) press(button);
});

form.addEventListener("change", () => tick([], false));
window.addEventListener("beforeunload", (event) => {
  if (ticked().length && !isSaved) event.preventDefault();
});
// A browser may bring back old ticks with Back or a reload, and put them on other rows.
window.addEventListener("pageshow", () => tick(boxesIn(form), false));

history.scrollRestoration = "manual";
current.setAttribute("aria-current", "true");
