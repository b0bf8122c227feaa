"use strict";

function sortBy(heading) {
  const numeric = heading.classList.contains("number");
  const order = heading.getAttribute("aria-sort");
  // Numbers start with the largest, and text with A.
  const descending = order ? order === "ascending" : numeric;
  const body = heading.closest("table").tBodies[0];
  const compare = (first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    const sign = descending ? -1 : 1;
    if (!numeric) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    const [x, y] = [a.dataset.value, b.dataset.value];
    return x && y ? sign * (x - y) : !x - !y; // a case without a time stays last
  };
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  body.append(...[...body.rows].sort(compare));
}

const filter = document.getElementById("filter");
const entries = [...document.querySelectorAll(".sortable tbody tr")].map((row) => ({
  row,
  details: document.getElementById(row.querySelector("a").hash.slice(1)),
  text: row.textContent.toLowerCase(),
}));

function applyFilter() {
  const { words, operator, verdict } = Object.fromEntries(new FormData(filter));
  const wanted = words.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const { row, details, text } of entries) {
    const matches =
      [row.dataset.operator, ""].includes(operator) &&
      [row.dataset.verdict, ""].includes(verdict) &&
      wanted.every((word) => text.includes(word));
    row.hidden = details.hidden = !matches;
    shown += matches;
  }
  filter.querySelector("output").textContent = `${shown} of ${entries.length} shown`;
}

function openCase(hash) {
  const target = document.getElementById(hash.slice(1));
  document.getElementById("no-such-case").hidden = Boolean(target) || !hash.startsWith("#case-");
  if (!(target instanceof HTMLDetailsElement)) return;
  target.hidden = false;
  target.open = true;
  target.scrollIntoView();
}

function noteAddress(details) {
  // The click has not yet toggled it.
  if (!details.open) history.replaceState(null, "", `#${details.id}`);
  else if (location.hash === `#${details.id}`) history.replaceState(null, "", "#each");
}

document.addEventListener("click", ({ target }) => {
  if (target.closest(".sortable th")) sortBy(target.closest("th"));
  if (target.closest(".case > summary")) noteAddress(target.closest(".case"));
  if (target.hash) openCase(target.hash); // it may be the address already
});
for (const event of ["input", "change"]) filter?.addEventListener(event, applyFilter);
filter?.addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("hashchange", () => openCase(location.hash));
openCase(location.hash);
