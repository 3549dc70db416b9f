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

function recount() {
  const boxes = [...document.querySelectorAll("#scan input:enabled")];
  const ticked = boxes.filter((box) => box.checked).length;
  for (const count of document.querySelectorAll("[data-ticked]")) count.textContent = ticked;
  // The whole list includes the rows just unticked, which is surely not what is meant.
  document.getElementById("accept-filter")?.toggleAttribute("disabled", ticked < boxes.length);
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

document.addEventListener("change", recount);
window.addEventListener("submit", (event) => {
  if (event.target.method === "post" && !event.defaultPrevented) awaiting("save");
});
window.addEventListener("pageshow", shown);

lines[0]?.setAttribute("aria-current", "true");
recount();
