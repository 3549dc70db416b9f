// The list beside the row. Decided rows keep their place, so that the list never jumps and `k` can return to them.

const KEPT_ABOVE = 100;
const SHOWN_ABOVE = 3;

const list = document.getElementById("entries");
const left = document.getElementById("left");
const entryFor = (id) => list.querySelector(`li[data-row="${id}"]`);
const ids = (entries) => entries.map((entry) => entry.dataset.row).join(",");

export let cursor = list.firstElementChild;

export function moveCursor(entry) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  cursor = entry;
  entry?.firstElementChild.setAttribute("aria-current", "true");
  if (entry) list.scrollTop = entry.offsetTop - SHOWN_ABOVE * entry.offsetHeight;
}

export function returnCursorTo(id) {
  moveCursor(entryFor(id));
}

export const previousEntry = () => (cursor ? cursor.previousElementSibling : list.lastElementChild);

export function nextOpenEntry() {
  let entry = cursor?.nextElementSibling;
  while (entry?.matches("[data-done]")) entry = entry.nextElementSibling;
  return entry;
}

// What the server needs to choose the next row.
export function place() {
  const entries = [...list.children];
  const open = (entry) => !entry.matches("[data-done]");
  const below = cursor ? entries.slice(entries.indexOf(cursor) + 1) : [];
  return { ahead: ids(below.filter(open)), listed: ids(entries.filter(open)) };
}

export function applyChanges(template, groupIds) {
  const changes = template.content;
  const finished = changes.querySelector(".finished li");
  const current = changes.querySelector(".current li");
  const wasOpen = finished && !entryFor(finished.dataset.row)?.matches("[data-done]");
  count(Number(template.dataset.returned) - (wasOpen ? Number(finished.dataset.size) : 0));

  if (finished) put(finished);
  for (const entry of changes.querySelectorAll(".added li")) if (!entryFor(entry.dataset.row)) list.append(entry);
  if (current) put(current);
  for (const id of groupIds) entryFor(id)?.remove();
  while ([...list.children].indexOf(current) > KEPT_ABOVE) list.firstElementChild.remove();
  moveCursor(current);
}

function put(entry) {
  const old = entryFor(entry.dataset.row);
  if (old) old.replaceWith(entry);
  else if (cursor?.isConnected) cursor.after(entry);
  else list.append(entry);
  cursor = entry;
}

function count(change) {
  left.dataset.count = Math.max(0, Number(left.dataset.count) + change);
  left.textContent = Number(left.dataset.count).toLocaleString("en");
}

moveCursor(cursor);
