// The table of questions. Every row is searched and sorted, but only one page of them is in the document.

const PAGE_ROWS = 25;
const LARGEST_FIRST = ["brier", "market", "chance", "day"];

const forecastCell = ({ label, chance, price }) => [
  h("div", h("small.label", { title: label }, label), " ", FORMATS.chance(chance)),
  price != null && h("small", `market ${FORMATS.chance(price)}`),
];

function questionTable(index, opens) {
  const rows = index.rows.map((row) => {
    const [id, question] = index.questions[row.question];
    const words = `${question} ${id} ${row.topic} ${row.outcome ?? ""}`.toLowerCase();
    return { ...row, questionKey: row.question, id, question, words };
  });
  const { compare } = new Intl.Collator();
  let [column, descending, page] = [null, false, 0];

  function sortBy(chosen) {
    descending = chosen === column ? !descending : LARGEST_FIRST.includes(chosen);
    column = chosen;
    const order = (a, b) => (typeof a === "string" ? compare(a, b) : a - b) * (descending ? -1 : 1);
    // Rows without a value go last, whichever the direction.
    rows.sort(({ [column]: a }, { [column]: b }) => (a == null || b == null ? (a == null) - (b == null) : order(a, b)));
    for (const heading of document.querySelectorAll("[data-sort]")) {
      heading.ariaSort = heading.dataset.sort === column ? (descending ? "descending" : "ascending") : null;
    }
    show(0);
  }

  function show(number) {
    page = number;
    const [arm, status, words] = [$("#arm")?.value, $("#status").value, $("#search").value.toLowerCase().split(/\s+/)];
    const found = rows.filter(
      (row) => (!arm || row.arm === arm) && (!status || row.status === status) && words.every((word) => row.words.includes(word)),
    );
    const [start, end] = [page * PAGE_ROWS, Math.min((page + 1) * PAGE_ROWS, found.length)];
    $("#rows").replaceChildren(...found.slice(start, end).map(line));
    $("#count").textContent = found.length ? `${start + 1}–${end} of ${FORMATS.whole(found.length)}` : "No question matches.";
    $("#previous").disabled = page === 0;
    $("#next").disabled = end === found.length;
  }

  function line(row) {
    const score = (name, value) => h("td", { "data-name": name }, value != null && FORMATS.score(value));
    const href = `#forecast/${row.questionKey}/${row.key}`;
    const facts = present([$("#arm")?.value === "" && row.arm, row.topic]).join(" · ");
    return h(
      "tr",
      h("th", h("div.clamp", { title: row.id }, opens(row.questionKey) ? h("a", { href }, row.question) : row.question), h("small", facts)),
      h("td", row.day),
      h("td", row.status === "failed" ? h("span.badge.bad", "failed") : forecastCell(row)),
      h("td", { "data-name": "Outcome", title: row.outcome }, row.outcome ? h("div.clamp", row.outcome) : row.status !== "failed" && h("span.badge", row.status)),
      score("Brier", row.brier),
      score("Market Brier", row.market),
    );
  }

  const turn = (step) => () => {
    show(page + step);
    $("#table").scrollIntoView();
  };
  for (const heading of document.querySelectorAll("[data-sort]")) heading.onclick = () => sortBy(heading.dataset.sort);
  $("#table .controls").oninput = () => show(0);
  $("#previous").onclick = turn(-1);
  $("#next").onclick = turn(1);
  sortBy($("#table").dataset.order);
}
