const rows = [...document.querySelectorAll("tbody tr")];
const [search, show, count, more] = ["search", "show", "count", "more"].map((id) => document.getElementById(id));
let limit = PAGE_ROWS;

function update() {
  const wanted = search.value.toLowerCase();
  let matches = 0;
  for (const row of rows) {
    const isOfKind = !show.value || row.classList.contains(show.value);
    const isMatch = isOfKind && (!wanted || row.textContent.toLowerCase().includes(wanted));
    matches += isMatch;
    row.hidden = !isMatch || matches > limit;
  }
  count.value = `${Math.min(matches, limit).toLocaleString("en")} of ${matches.toLocaleString("en")} shown`;
  more.hidden = matches <= limit;
}

document.forms[0].addEventListener("submit", (event) => event.preventDefault());
document.forms[0].addEventListener("input", () => {
  limit = PAGE_ROWS;
  update();
});
more.addEventListener("click", () => {
  limit += PAGE_ROWS;
  update();
});
update();
