// The grid. Ticks and changed codes live only in the page, until the ticked rows are accepted.

import { awaiting, shown } from "./keys.js";

const SEARCH_DELAY_MS = 150;

const byId = (id) => document.getElementById(id);
const form = byId("ticked") ?? document.createElement("form"); // an empty grid has none
const lines = [...form.querySelectorAll("tr[data-row]")];
const boxOf = (line) => line.querySelector("[name=rows]");
const boxesIn = (part) => [...part.querySelectorAll("[name=rows]:enabled")];
const ticked = () => [...form.querySelectorAll("[name=rows]:enabled:checked")];
let current = lines[0];
let isSaved = false;
let steps = []; // the page as it was loaded, and after each step since

// htmx reads every element as it starts, so it waits until the rows are painted.
const htmxStarted = new Promise((resolve) => {
  const script = document.importNode(byId("htmx-script").content.firstElementChild);
  script.addEventListener("load", resolve);
  requestAnimationFrame(() => setTimeout(() => document.head.append(script)));
});

function moveTo(line) {
  if (!line) return;
  current.removeAttribute("aria-current");
  current = line;
  line.setAttribute("aria-current", "true");
  line.scrollIntoView({ block: "nearest" });
}

const step = (by) => moveTo(lines[lines.indexOf(current) + by]);

const isLeftOpen = (box) => box.closest("tr").classList.contains("left-open");

// By classes, since with `:has` the browser would search all 200 lines before it painted any.
function mark(box, checked, leftOpen) {
  const { classList } = box.closest("tr");
  box.checked = checked;
  classList.toggle("ticked", checked);
  classList.toggle("left-open", leftOpen);
}

// Every step ends here, so that `z` can take it back.
function tick(boxes, checked) {
  for (const box of boxes) mark(box, checked, !checked && (box.checked || isLeftOpen(box)));
  steps.push(snapshot());
  recount();
}

function snapshot() {
  const states = [...form.querySelectorAll("[name=rows]")].map((box) => {
    const cell = box.closest("tr").querySelector(".code-chosen");
    return { box, cell, code: [...cell.childNodes], checked: box.checked, disabled: box.disabled, leftOpen: isLeftOpen(box) };
  });
  return { line: current, states };
}

function takeBack() {
  moveTo(steps.pop().line);
  for (const { box, cell, code, checked, disabled, leftOpen } of steps.at(-1).states) {
    if (cell.firstChild !== code[0]) cell.replaceChildren(...code);
    box.disabled = disabled;
    mark(box, checked, leftOpen);
  }
  endOffer();
  recount();
}

function recount() {
  const button = byId("accept-ticked");
  if (!button) return;
  // Only once no step is left does `z` undo what was saved before.
  byId("take-back").hidden = byId("take-back").disabled = steps.length < 2;
  byId("receipt").hidden = steps.length > 1;
  const { length } = ticked();
  button.querySelector("[data-ticked]").textContent = length;
  button.disabled = !length;
  // Only while there is something to lose, since the browser waits for a listener before it asks for the next page.
  if (length) window.addEventListener("beforeunload", warnOfTicks);
  else window.removeEventListener("beforeunload", warnOfTicks);
}

function warnOfTicks(event) {
  if (!isSaved) event.preventDefault();
}

function toggle(...parts) {
  const boxes = parts.flatMap(boxesIn);
  tick(boxes, !boxes.every((box) => box.checked));
}

// A row that the person left open or unticked stays so.
function tickDownTo(last) {
  const read = lines.slice(0, lines.indexOf(last) + 1).flatMap(boxesIn);
  tick(read.filter((box) => !isLeftOpen(box)), true);
  if (lastChange) offerToLikeLines(lastChange.line, lastChange.pick);
}

// Changing a code

const lineUrl = (action, values, line = current) => `${form.dataset.lines}${line.dataset.prediction}/${action}/?${new URLSearchParams(values)}`;
const request = (verb, url, options) => htmxStarted.then(() => htmx.ajax(verb, url, { source: document.body, ...options })).catch(() => {});
const found = () => [...byId("results").querySelectorAll("input")];
let searchTimer, lastChange;

function search(page = 1) {
  request("GET", lineUrl("codes", { query: byId("query").value, page }), { source: "#results", target: "#results" });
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

// Returns whether the line took the code.
async function change(line, pick) {
  const cell = line.querySelector(".code-chosen");
  await request("GET", lineUrl("pick", { pick }, line), { target: cell });
  if (cell.querySelector("input")?.value !== pick) return false;
  boxOf(line).disabled = false;
  return true;
}

async function take(pick) {
  const line = current;
  document.querySelector("dialog[open]")?.close();
  document.activeElement.blur();
  awaiting("save");
  if (await change(line, pick)) {
    tick([boxOf(line)], true);
    offerToLikeLines(line, pick);
    step(1);
  }
  shown();
}

// A catalogue often lists a test's names one under another, and the engine may know only one of them.
function takeFromAbove() {
  const above = lines[lines.indexOf(current) - 1];
  const pick = above.querySelector(".code-chosen input")?.value ?? above.dataset.suggestion.replace("EXCLUDED", "not_a_test");
  if (pick) take(pick);
}

// One test often stands under several names, each with the same wrong suggestion.
// Those above are left alone: the person has read them, and would not see them change.
function likeLines(line) {
  const { suggestion } = line.dataset;
  const isUntouched = (other) => boxOf(other) && !boxOf(other).checked && !other.querySelector(".code-chosen input");
  const below = lines.slice(lines.indexOf(line) + 1);
  return below.filter((other) => /^\d/.test(suggestion) && other.dataset.suggestion === suggestion && isUntouched(other));
}

function offerToLikeLines(line, pick) {
  const button = byId("change-like");
  const { length } = likeLines(line);
  lastChange = { line, pick };
  button.hidden = button.disabled = !length || pick === line.dataset.suggestion;
  button.firstElementChild.textContent = `Also change the ${length === 1 ? "row" : `${length} rows`} below with ${line.dataset.suggestion}`;
}

function endOffer() {
  lastChange = null;
  byId("change-like").hidden = byId("change-like").disabled = true;
}

// They stay unticked, since the person may not have read them yet.
async function changeLikeLines() {
  const { line, pick } = lastChange;
  endOffer();
  awaiting("save");
  for (const like of likeLines(line)) await change(like, pick);
  tick([], false);
  shown();
}

byId("query")?.addEventListener("input", () => {
  clearTimeout(searchTimer);
  searchTimer = setTimeout(search, SEARCH_DELAY_MS);
});
byId("results")?.addEventListener("pointerup", ({ target, button }) => {
  const radio = target.closest("label")?.querySelector("input");
  if (!radio || button) return;
  radio.checked = true;
  takeFound();
});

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
  else if ("copies" in dataset) takeFromAbove();
  else if ("changes" in dataset) openChange();
  else if (dataset.ticksGroup) toggle(...form.querySelectorAll(`[data-group="${dataset.ticksGroup}"]`));
  else if ("confirmed" in dataset) accept(true);
  else if (dataset.page) {
    search(dataset.page);
    byId("query").focus();
  } else if (dataset.foundStep) {
    const next = found()[found().findIndex((radio) => radio.checked) + Number(dataset.foundStep)];
    next?.click();
    next?.scrollIntoView({ block: "nearest" });
  } else if (dataset.unticks) {
    const doubtful = lines.filter((line) => dataset.unticks.split(",").includes(line.dataset.row));
    tick(doubtful.map(boxOf), false);
  } else if (button.id === "tick-and-go") {
    toggle(current);
    step(1);
  } else if (button.id === "leave-out") {
    if (boxOf(current)) mark(boxOf(current), false, true);
    tick(boxesIn(current), false);
    step(1);
  } else if (button.id === "open-exclude" && boxOf(current)) byId("exclude").showModal();
  else if (button.id === "tick-to-here") tickDownTo(current);
  else if (button.id === "tick-the-rest") tickDownTo(lines.at(-1));
  else if (button.id === "change-like") changeLikeLines();
  else if (button.id === "take-back") takeBack();
  else if (button.id === "take-found") takeFound();
  else if (button.id === "accept-ticked") accept(false);
}

document.addEventListener("click", ({ target }) => {
  moveTo(target.closest("tr[data-row]"));
  const button = target.closest("button");
  if (button) press(button);
  // Looking something up must not cost the ticks.
  const link = target.closest("a");
  if (link && link.pathname !== location.pathname) link.target = ticked().length ? "_blank" : "";
});

form.addEventListener("change", ({ target }) => {
  mark(target, target.checked, !target.checked);
  tick([], false);
});
// A browser may bring back old ticks with Back or a reload, and put them on other rows.
window.addEventListener("pageshow", () => {
  steps = [];
  tick(ticked(), false);
});

// The filters need whole names, so each offers those that are on the page.
function offerNames(field, column) {
  const texts = new Set(lines.map((line) => line.cells[column].textContent).filter((text) => text && !text.endsWith("…")));
  const list = Object.assign(document.createElement("datalist"), { id: `${field.name}-names` });
  list.append(...[...texts].sort().map((text) => new Option(text)));
  field.after(list);
  field.setAttribute("list", list.id);
}

for (const [name, column] of [["specimen", 3], ["panel", 4]]) {
  const field = document.querySelector(`.filters [name=${name}]`);
  field.addEventListener("focus", () => offerNames(field, column), { once: true });
}

// The link is drawn before the rows are read, and so before it is known that they are all of one site.
if (form.dataset.houseRules) byId("house-rules").href = form.dataset.houseRules;

history.scrollRestoration = "manual";
