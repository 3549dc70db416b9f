// A key presses the control that names it in `data-key`, so the keyboard and the mouse do exactly the same things.
//
// Nothing lands on a row that the person has not seen. While an answer is awaited every key is dropped, and so is
// the rest of that burst of typing; a control that decides then waits until the row has been painted for a moment.

const SEEN_AFTER_MS = 200;
const BURST_GAP_MS = 250;
const DECIDES = "[data-decides], [data-picks], [data-takes], [data-copies]";
const TEXT_FIELD = "textarea, input:not([type=radio], [type=checkbox])";

let waitingFor = null; // "save" or "row"
let seenAt = Infinity;
let burstEndsAt = 0;
let signalTimer, hintTimer;

export function awaiting(what) {
  clearTimeout(signalTimer); // it belongs to the row before
  waitingFor = what;
  seenAt = Infinity;
  document.body.dataset.state = what;
}

export function shown() {
  waitingFor = null;
  requestAnimationFrame(() => {
    if (waitingFor) return;
    seenAt = performance.now() + SEEN_AFTER_MS;
    document.body.dataset.state = "shown";
    signalReadiness();
  });
}

export const isSaving = () => waitingFor === "save";

function signalReadiness() {
  clearTimeout(signalTimer);
  if (waitingFor || seenAt === Infinity) return;
  document.body.dataset.state = "shown";
  const wait = Math.max(seenAt, burstEndsAt) - performance.now();
  signalTimer = setTimeout(() => waitingFor || (document.body.dataset.state = "ready"), wait + 5);
}

export function drop(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
  burstEndsAt = performance.now() + BURST_GAP_MS;
  signalReadiness();
  const hint = document.getElementById("too-fast");
  hint.hidden = false;
  clearTimeout(hintTimer);
  hintTimer = setTimeout(() => (hint.hidden = true), 1200);
}

function controlFor(key) {
  const selector = `[data-key~="${CSS.escape(key)}"]:not(:disabled)`;
  const dialog = document.querySelector("dialog[open]");
  if (dialog) return dialog.querySelector(selector);
  const controls = [...document.querySelectorAll(selector)];
  return controls.find((control) => !control.closest("dialog, [data-case][hidden], #scan tbody tr:not([aria-current])"));
}

function press(control) {
  if (control.matches("select")) {
    control.selectedIndex = (control.selectedIndex + 1) % control.length;
    control.dispatchEvent(new Event("change", { bubbles: true }));
  } else if (control.matches(TEXT_FIELD)) control.focus();
  else control.click();
}

function belongsToFocus({ key, target }) {
  if (target.closest(".masthead details[open]") || target.matches(".filters :is(input, select)")) return true;
  if (key === "Enter") return target.matches("a, button, summary");
  if (key.startsWith("Page")) return !document.querySelector("dialog[open]");
  if (key.startsWith("Arrow")) return target.matches("select");
  return target.matches(TEXT_FIELD) || (key.length === 1 && localStorage.keysOff === "yes");
}

document.addEventListener("keydown", (event) => {
  const altGraph = event.getModifierState?.("AltGraph");
  if (!event.key || event.isComposing || event.metaKey || (!altGraph && (event.ctrlKey || event.altKey))) return;
  if (event.key === "Escape") return event.target.closest("dialog")?.close() ?? event.target.blur();
  if (event.repeat && event.key === "Enter") return drop(event);
  if (belongsToFocus(event) || (event.key.length > 1 && !/^(Enter|(Arrow|Page)(Up|Down))$/.test(event.key))) return;

  // Caps Lock must not turn "accept this row" into "accept the page".
  const letter = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
  const key = event.key.length === 1 ? letter : `${event.shiftKey ? "Shift+" : ""}${event.key}`;
  const control = controlFor(key);
  const mayPass = control?.matches("[data-moves]") ? !isSaving() : !waitingFor;
  if (!mayPass || event.timeStamp < burstEndsAt) return drop(event);
  if (!control) return;
  if (control.matches(DECIDES) && (event.repeat || event.timeStamp < seenAt)) return drop(event);
  event.preventDefault();
  press(control);
});

document.addEventListener(
  "click",
  (event) => {
    const control = event.target.closest("button, a[data-panel], .code-details a");
    if (!control) return;
    const tooSoon = control.matches(DECIDES) ? event.timeStamp < seenAt || event.detail > 1 : isSaving();
    if (tooSoon && control.closest("main")) return drop(event);
    // Left with the focus, a clicked button would take the next Enter for itself.
    if (event.detail) control.blur();
    if (control.dataset.opens) document.getElementById(control.dataset.opens).showModal();
    if (control.matches("[data-closes]")) control.closest("dialog").close();
  },
  { capture: true },
);

const keysOn = document.getElementById("keys-on");
keysOn.checked = localStorage.keysOff !== "yes";
keysOn.addEventListener("change", () => (localStorage.keysOff = keysOn.checked ? "no" : "yes"));

// "Saved" from the step before must not stand beside a step that failed.
document.addEventListener("htmx:beforeRequest", ({ detail }) => {
  if (detail.requestConfig.verb === "post") document.querySelector("#receipt .saved")?.remove();
});

shown();
