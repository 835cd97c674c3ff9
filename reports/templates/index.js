const body = document.querySelector("tbody");
const rows = [...body.rows];
const tiles = [...document.querySelectorAll("[data-filter]")];
const headers = [...document.querySelectorAll("thead th")];
const search = document.querySelector("input");
// People often type Vietnamese without its accents.
const fold = (text) => text.toLowerCase().normalize("NFD").replace(/[\u0300-\u036f]/g, "").replaceAll("đ", "d");
const texts = rows.map((row) => fold(row.textContent));
let group = "all";

function filter() {
  const wanted = fold(search.value.trim());
  rows.forEach((row, n) => (row.hidden = !row.dataset.groups.split(" ").includes(group) || !texts[n].includes(wanted)));
  for (const tile of tiles) tile.setAttribute("aria-pressed", tile.dataset.filter === group);
  document.getElementById("empty").hidden = rows.some((row) => !row.hidden);
}

function sort(header, column) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of headers) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const compare = column ? (a, b) => a - b : new Intl.Collator(undefined, { numeric: true }).compare;
  const key = (row) => row.cells[column].dataset.sort;
  // Rows without a value stay last in both directions.
  body.append(...[...rows].sort((a, b) => !key(a) - !key(b) || sign * compare(key(a), key(b))));
}

for (const tile of tiles) {
  tile.addEventListener("click", () => {
    group = group === tile.dataset.filter ? "all" : tile.dataset.filter;
    filter();
  });
}
headers.forEach((header, column) => header.addEventListener("click", () => sort(header, column)));
search.addEventListener("input", filter);
search.hidden = false;
