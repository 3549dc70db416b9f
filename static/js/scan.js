// A table that is scanned by keyboard: the ready lane, and mappings that await approval.

import { awaiting, shown } from "./keys.js";

const form = document.getElementById("ticked");
const lines = [...document.querySelectorAll("#scan tbody tr")];
const current = () => lines.findIndex((line) => line.matches("[aria-current]"));

function moveTo(line) {
  if (!line) return;
  lines[current()]?.removeAttribute("aria-current");
  line.setAttribute("aria-current", "true");
  line.scrollIntoView({ block: "nearest" });
}

const boxes = () => [...document.querySelectorAll("#scan input:enabled")];
const rowOf = (box) => box.closest("tr").dataset.row;

function recount() {
  const unticked = boxes().filter((box) => !box.checked);
  for (const count of document.querySelectorAll("[data-ticked]")) count.textContent = boxes().length - unticked.length;
  for (const field of document.getElementsByName("unticked")) field.value = unticked.map(rowOf).join(",");
  const listed = document.querySelector("[data-listed]");
  const out = lines.length - boxes().length + unticked.length;
  if (listed) listed.textContent = (listed.dataset.listed - out).toLocaleString("en");
}

// An unticked row stays out after this page has gone. The ready lane tells the server, which has the row decided
// singly. An approval is one person's own, so the browser remembers it, for as long as the mapping stays the same.
const savedAt = form?.elements.unticked?.dataset.savedAt;
const storageKey = (box) => `unticked ${box.value}`;
let saving = Promise.resolve(); // one at a time, so that a row's last tick is the one that stands

function saveTick(box) {
  if (savedAt) {
    const values = { [box.checked ? "ticked_again" : "unticked"]: rowOf(box) };
    saving = saving.then(() => htmx.ajax("POST", savedAt, { source: ".status-bar", swap: "none", values }).catch(() => {}));
  } else if (box.checked) localStorage.removeItem(storageKey(box));
  else localStorage.setItem(storageKey(box), "yes");
}

function restoreTicks() {
  if (!savedAt) for (const box of boxes()) box.checked = !localStorage.getItem(storageKey(box));
  recount();
}

async function saveLine(button) {
  const line = button.closest("tr");
  const box = line.querySelector("input");
  const values = { rows: box.value, back: form.elements.back.value };
  awaiting("save");
  await htmx.ajax("POST", button.dataset.posts, { source: document.body, target: button.parentElement, values }).catch(() => {});
  if (line.querySelector(".saved")) {
    Object.assign(box, { checked: false, disabled: true });
    moveTo(line.nextElementSibling);
    recount();
  }
  shown();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  moveTo(target.closest("#scan tbody tr"));
  if (button?.dataset.step) {
    moveTo(lines[current() + Number(button.dataset.step)]);
    if (document.activeElement.closest("#scan")) document.activeElement.blur();
  }
  if (button?.dataset.posts) saveLine(button);
});

form?.addEventListener("change", ({ target }) => {
  saveTick(target);
  recount();
});
window.addEventListener("submit", (event) => {
  recount();
  if (event.target.method === "post" && !event.defaultPrevented) awaiting("save");
});
window.addEventListener("pageshow", () => {
  restoreTicks();
  shown();
});

lines[0]?.setAttribute("aria-current", "true");
restoreTicks();
