// The search, the filter and the order live in the address, so that they outlast a visit to a report.
const body = document.querySelector("tbody");
const rows = [...body.rows];
const tiles = [...document.querySelectorAll("[data-filter]")];
const headers = [...document.querySelectorAll("thead th")];
const search = document.querySelector("input");
// People often type Vietnamese without its accents, and 45,000 for 45000. Thai may hold zero-width spaces.
const wordsOf = (text) =>
  text.toLowerCase().normalize("NFD").replace(/[\u0300-\u036f\u200b]|(?<=\d)[.,](?=\d{3})/g, "").replaceAll("đ", "d")
    .match(/[ก-๎]+|(?:(?![ก-๎])[\p{L}\p{N}\p{M}])+/gu) ?? [];
const texts = rows.map((row) => ` ${[...row.querySelectorAll(".prose, .badge")].flatMap((part) => wordsOf(part.textContent)).join(" ")} `);
// A word is found by its start, but one as short as "IT" only whole. Thai has no spaces to go by.
const pattern = (word) => (/[ก-๎]/.test(word) ? word : word.length > 2 ? ` ${word}` : ` ${word} `);
const chosen = () => new URLSearchParams(location.hash.slice(1));

function choose(changes) {
  const all = Object.entries({ ...Object.fromEntries(chosen()), ...changes });
  history.replaceState(null, "", "#" + new URLSearchParams(all.filter(([, value]) => value)));
  sessionStorage.setItem(location.pathname, location.hash);
}

function filter() {
  const group = chosen().get("show") ?? "all";
  const words = wordsOf(chosen().get("q") ?? "").map(pattern);
  rows.forEach((row, n) => {
    row.hidden = !row.dataset.groups.split(" ").includes(group) || !words.every((word) => texts[n].includes(word));
  });
  for (const tile of tiles) tile.setAttribute("aria-pressed", tile.dataset.filter === group);
  document.getElementById("empty").hidden = rows.some((row) => !row.hidden);
}

function sort() {
  const header = headers[chosen().get("sort")];
  if (!header) return;
  const sign = chosen().has("down") ? -1 : 1;
  for (const other of headers) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const compare = header.cellIndex ? (a, b) => a - b : new Intl.Collator(document.documentElement.lang, { numeric: true }).compare;
  const key = (row) => row.cells[header.cellIndex].dataset.sort;
  // Rows without a value stay last in both directions.
  body.append(...[...rows].sort((a, b) => !key(a) - !key(b) || sign * compare(key(a), key(b))));
}

function restore() {
  search.value = chosen().get("q") ?? "";
  filter();
  sort();
}

for (const tile of tiles) {
  tile.addEventListener("click", () => {
    choose({ show: tile.getAttribute("aria-pressed") === "true" ? "" : tile.dataset.filter });
    filter();
  });
}
for (const header of headers) {
  header.addEventListener("click", () => {
    choose({ sort: `${header.cellIndex}`, down: header.getAttribute("aria-sort") === "ascending" ? "1" : "" });
    sort();
  });
}
search.addEventListener("input", () => {
  choose({ q: search.value.trim() });
  filter();
});
addEventListener("hashchange", restore);
search.hidden = false;
// A report's link back has no choices in it.
if (!location.hash) history.replaceState(null, "", sessionStorage.getItem(location.pathname) || "#");
restore();
