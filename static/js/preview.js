// The likely next row, fetched and laid out ahead, so that reading can start in the frame after a key.
//
// It is only a picture, laid over the current row until the server's answer replaces both. Nothing can be decided on
// it, and if the request fails, taking it away shows the unsaved row again.

const host = document.getElementById("preview");
const picture = Object.assign(document.createElement("section"), { id: "row" });
const stylesheets = [...document.querySelectorAll("link[rel=stylesheet]")].map((link) => link.cloneNode());
host.attachShadow({ mode: "closed" }).append(...stylesheets, picture); // keeps its ids and fields out of the page

let wanted = null;

export async function prepare(url) {
  if (url === wanted) return;
  wanted = url;
  delete host.dataset.url;
  const response = url && (await fetch(url, { headers: { "HX-Request": "true" } }).catch(() => null));
  const html = response?.ok && (await response.text().catch(() => null));
  if (!html || url !== wanted) return;
  picture.innerHTML = html;
  picture.querySelector("#group-size")?.append(1 + picture.querySelectorAll("#group :checked").length);
  host.dataset.url = url;
}

export function show(url) {
  host.classList.toggle("showing", Boolean(url) && url === host.dataset.url);
}

export function hide() {
  host.classList.remove("showing");
}
