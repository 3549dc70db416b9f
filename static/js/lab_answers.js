// Ticks a group of the lab's answers together, counts the ticks on the button, and asks before they are lost.
const form = document.getElementById("answers");
let isUnsaved = false;

function countTicks() {
  const shown = form.querySelector("[data-ticked]");
  const { length } = form.querySelectorAll("[name=taken]:checked");
  if (shown) shown.textContent = length;
  isUnsaved = length > 0;
}

form.addEventListener("submit", () => (isUnsaved = false));
window.addEventListener("beforeunload", (event) => {
  if (isUnsaved) event.preventDefault();
});
form.addEventListener("change", countTicks);
form.querySelector("[data-ticks-group]")?.addEventListener("click", ({ target }) => {
  const boxes = [...target.closest("tbody").querySelectorAll("[name=taken]")];
  const ticks = boxes.some((box) => !box.checked);
  for (const box of boxes) box.checked = ticks;
  countTicks();
});
