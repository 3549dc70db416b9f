// The review screen. The server draws everything; this moves the highlight and sends what the keys ask for.

import { awaiting, drop, shown } from "./keys.js";
import * as preview from "./preview.js";
import * as queue from "./queue.js";

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
const panel = $("#row");
const decision = () => $("#decision");
const groupBoxes = () => $$("#group input");
const field = (name) => (decision() && new FormData(decision()).get(name)) ?? "";

let pick = {}; // what the pressed control adds to the next decision
let pending = null; // the latest request that changes the row

// The row that the server will most likely answer a decision with. A row left out of the group comes first, but is
// not drawn ahead: this very decision will change its leading code.
const nextUrl = () => (groupBoxes().every((box) => box.checked) ? queue.nextOpenEntry()?.firstElementChild.dataset.panel : null);

// A comment, and a decision that will be asked about, leave the row where it is.
function movesOn({ kind, pick, choice, confirmed }) {
  if (kind) return kind !== "comment";
  const line = $(`.options input[value="${CSS.escape(pick ?? choice ?? "")}"]`)?.closest("tr");
  return confirmed || (Boolean(pick ?? choice) && !line?.dataset.conflicts && !queue.cursor?.matches("[data-done]"));
}

function showChoice(table, name, conflicts, otherwise = "") {
  const line = table?.querySelector("input:checked")?.closest("tr");
  name.textContent = line?.dataset.name ?? otherwise;
  conflicts.textContent = line?.dataset.conflicts ?? "";
}

const badge = (selector, text) => Object.assign($(selector), { hidden: !text, textContent: text || "" });

function refresh() {
  showChoice($("#candidates"), $("#choice-name"), $("#choice-conflicts"), decision() ? "No code is highlighted" : "");
  showChoice($("#results"), $("#found-name"), $("#found-conflicts"));
  const size = 1 + groupBoxes().filter((box) => box.checked).length;
  const [choice, equivalence] = [field("choice"), field("equivalence")];
  for (const block of $$("[data-case]")) block.hidden = block.dataset.case !== choice;
  const precedent = $("#identical [data-highlights]");
  const isUnlike = Boolean(precedent) && precedent.dataset.highlights !== choice;
  badge("#choice-size", size > 1 && `for ${size} rows`);
  badge("#choice-equivalence", equivalence !== "exact" && equivalence);
  badge("#choice-unlike", isUnlike && `An identical row has ${$("#identical strong").textContent}: press i`);
  if (precedent) precedent.disabled = !isUnlike;
  if ($("#group")) $("#group-size").textContent = size;
  for (const control of $$("[data-needs-row]")) control.disabled = !decision();
  for (const control of $$("[data-edits]")) control.disabled = !decision()?.matches("[data-editable]");
}

function tickGroup(ticked) {
  for (const box of groupBoxes()) box.checked = ticked;
  refresh();
  preview.prepare(nextUrl());
}

function open(entry) {
  preview.show(entry.firstElementChild.dataset.panel);
  queue.moveCursor(entry);
  htmx.ajax("GET", entry.firstElementChild.dataset.panel, { source: panel, target: panel });
}

function decide(values) {
  pick = values;
  htmx.trigger("#accept", "decide");
}

function highlight(values) {
  const listed = $(`#candidates input[name=choice][value="${CSS.escape(values.pick ?? "")}"]`);
  if (listed) return listed.click();
  for (const name of ["prediction", "choice", "last_origin", "last_axis", "last_code", "last_place"]) {
    values[name] = field(name);
  }
  htmx.ajax("GET", decision().dataset.highlight, { source: "#candidates", target: "#candidates", values });
}

function search(page = 1) {
  const values = { query: $("#query").value, page, prediction: field("prediction") };
  htmx.ajax("GET", decision().dataset.search, { source: "#results", target: "#results", values });
}

// A page of the results for earlier words says nothing of those now in the box.
function turnPage(page) {
  if (areResultsCurrent()) search(page);
  $("#query").focus();
}

const areResultsCurrent = () => $("#results [data-query]")?.dataset.query === $("#query").value.trim();

// Only results for the words now in the box can be chosen.
function found(event) {
  const isCurrent = areResultsCurrent();
  const code = $("#results input:checked")?.value;
  if (!isCurrent) drop(event);
  else if (code) $("#search").close();
  return isCurrent && code;
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-panel]");
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    return open(link.parentElement);
  }
  const button = event.target.closest("button");
  if (!button) return event.target.closest(".options tbody tr")?.querySelector("input").click();
  const { picks, highlights, axis, opens, page } = button.dataset;
  if (picks) decide({ pick: picks, ...("confirmed" in button.dataset && { confirmed: true }) });
  else if (highlights) highlight({ pick: highlights });
  else if (axis) highlight({ axis });
  else if (page) turnPage(page);
  else if (opens === "search") {
    $("#search-subject").textContent = [$("#subject h2"), ...$$(".key-fact")].map((part) => part.textContent).join(" | ");
    $("#query").value = "";
    $("#results").replaceChildren();
    search();
  } else actions[button.id]?.(event);
});

const actions = {
  accept: () => decide({}),
  previous: () => queue.previousEntry() && open(queue.previousEntry()),
  next() {
    if (queue.cursor?.nextElementSibling) open(queue.cursor.nextElementSibling);
    else if (queue.cursor) htmx.trigger("#next", "end-of-list");
  },
  "only-this": () => tickGroup(false),
  "whole-group": () => tickGroup(true),
  "choose-found"(event) {
    const code = found(event);
    if (code) decide({ pick: code });
  },
  "compare-found"(event) {
    const code = found(event);
    if (code) highlight({ pick: code });
  },
};

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || event.defaultPrevented || event.target.matches("select, .filters *")) return;
  const inGroup = $("#group[open]") && !$("dialog[open]") && event.target.closest("#group");
  const inputs = inGroup ? groupBoxes() : [...($("dialog[open]") ?? panel).querySelectorAll(".options input")];
  const next = inputs[inputs.findIndex((input) => (inGroup ? input === event.target : input.checked)) + step];
  if (inputs.length) event.preventDefault();
  if (inGroup) next?.focus();
  else next?.click();
  next?.closest("tr").scrollIntoView({ block: "nearest" });
});

document.addEventListener("change", () => {
  refresh();
  preview.prepare(nextUrl());
});
document.addEventListener("submit", (event) => event.target === decision() && event.preventDefault());
$("#query").addEventListener("input", () => search());
$("#results").addEventListener("dblclick", ({ target }) => target.closest(".options") && $("#choose-found")?.click());
// A "toggle" event may come after the next key, which was meant for the group's first box.
new MutationObserver((changes) => {
  for (const { target } of changes) {
    if (target.open) target.scrollIntoView({ block: "nearest" });
    if (target.id === "group") (target.open ? groupBoxes()[0] : panel).focus();
  }
}).observe(panel, { attributeFilter: ["open"], subtree: true });

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb !== "post") return;
  Object.assign(detail.parameters, queue.place(), pick);
  pick = {};
  if (detail.elt.id !== "next" && movesOn(detail.parameters)) preview.show(nextUrl());
});

document.addEventListener("htmx:beforeRequest", ({ detail }) => {
  if (detail.target.id === "results") return;
  pending = detail.xhr;
  awaiting(detail.requestConfig.verb === "post" ? "save" : "row");
  $("dialog[open]")?.close();
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  // A conflict comes with the row as it now stands, and says so itself.
  if (detail.xhr.status === 409 && detail.xhr.getResponseHeader("Content-Type").startsWith("text/html")) {
    Object.assign(detail, { shouldSwap: true, isError: false });
  }
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  refresh();
  if (target.id === "candidates") $("#candidates :checked")?.closest("tr").scrollIntoView({ block: "nearest" });
  if (target.id === "notes") $("#comment form").reset();
  if (target.id === "confirm") target.showModal();
  if (target !== panel) return;
  // Scrolling and focusing come last: each makes the browser lay out whatever has changed before it.
  const changes = $("#queue-changes");
  changes.remove();
  for (const form of $$("form[data-note]")) form.reset();
  queue.applyChanges(changes, field("group").split(","));
  panel.scrollTop = 0;
  panel.focus();
});

document.addEventListener("htmx:beforeSend", ({ detail: { xhr } }) => {
  xhr.addEventListener("loadend", () => {
    if (xhr !== pending) return;
    // After a failure the old row is still on screen.
    if (decision() && decision().dataset.row !== queue.cursor?.dataset.row) queue.returnCursorTo(decision().dataset.row);
    preview.hide();
    shown();
    preview.prepare(nextUrl());
  });
});

refresh();
panel.focus();
preview.prepare(nextUrl());
