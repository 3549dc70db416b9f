// htmx drops a failed response silently; say so instead, so that a failure never passes for a save.
const banner = document.getElementById("request-error");

function explain({ xhr, requestConfig }) {
  const saving = requestConfig.verb !== "get";
  const explained = xhr.status < 500 || xhr.status === 503;
  if (explained && xhr.getResponseHeader("Content-Type")?.startsWith("text/plain")) return xhr.responseText;
  if (xhr.status >= 400 && xhr.status < 500) {
    return `The server refused this (${xhr.status})${saving ? ", and nothing was saved" : ""}. Reload the page.`;
  }
  const cause = xhr.status ? `The server failed (${xhr.status})` : "The server did not answer";
  return saving ? `${cause}, so take this as not saved. Try again.` : `${cause}, so this page may be out of date.`;
}

for (const failure of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(failure, ({ detail }) => {
    banner.textContent = explain(detail);
    if (detail.xhr.status === 401) {
      const link = Object.assign(document.createElement("a"), { href: location.href, textContent: "Sign in again" });
      banner.append(" ", link);
    }
    banner.hidden = false;
  });
}

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful) banner.hidden = true;
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !window.confirm(question)) event.preventDefault();
});

// The server cuts off a file that is too large, and a browser may then show only a lost connection.
document.addEventListener("change", ({ target: field }) => {
  if (field.type !== "file") return;
  const { mostBytes, tooLarge } = document.getElementById("main").dataset;
  const isTooLarge = [...field.files].some((file) => file.size > Number(mostBytes));
  field.setCustomValidity(isTooLarge ? tooLarge : "");
  if (isTooLarge) field.reportValidity();
});

// A preview's Save button saves what was previewed, so it must not stay under fields that say something else.
document.addEventListener("input", ({ target: field }) => {
  const outdated = field.form?.dataset.outdates;
  if (outdated) document.getElementById(outdated)?.remove();
});

// After Back, a browser puts a person's choices back into the page as it first came, so what follows from them is stale.
window.addEventListener("pageshow", () => {
  const choices = document.querySelector("[data-reads-again]");
  const isBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (choices && isBack) setTimeout(() => htmx.trigger(choices, "input"));
});

// A long list of options comes in a template, since building it would slow every page that filters by site.
for (const turning of ["pointerdown", "focusin"]) {
  document.addEventListener(turning, ({ target }) => {
    const listed = target.closest("select")?.querySelector("template");
    listed?.parentElement.replaceChildren(listed.content);
  });
}

document.querySelector("[data-prints]")?.addEventListener("click", () => window.print());

// A menu closes on Escape, and when the pointer or the focus goes elsewhere.
const openMenu = () => document.querySelector(".masthead details[open]");

for (const leaving of ["click", "focusin"]) {
  document.addEventListener(leaving, ({ target }) => {
    if (!openMenu()?.contains(target)) openMenu()?.removeAttribute("open");
  });
}

document.querySelector(".masthead").addEventListener("keydown", (event) => {
  const menu = openMenu();
  if (event.key !== "Escape" || !menu) return;
  event.stopPropagation();
  menu.open = false;
  menu.querySelector("summary").focus();
});
