// htmx drops a failed response silently; say so instead, so that a page never looks fresher than it is.
const banner = document.getElementById("request-error");

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful) banner.hidden = true;
});

for (const failure of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(failure, ({ detail }) => {
    banner.textContent = detail.xhr.status
      ? `The server answered with an error (${detail.xhr.status}). Reload the page to see where things stand.`
      : "The server cannot be reached, so this page may be out of date.";
    banner.hidden = false;
  });
}

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !window.confirm(question)) event.preventDefault();
});
