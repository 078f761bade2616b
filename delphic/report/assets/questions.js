// The table of questions. Every row is searched and sorted, but only one page of them is in the document.

const PAGE_ROWS = 25;
const LARGEST_FIRST = ["brier", "market", "crps", "chance", "day"];
const SCORES = { brier: "Brier", market: "Market Brier", crps: "CRPS" };

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

const forecastCell = ({ label, chance, price, headline }) =>
  headline
    ? h("div.clamp", headline)
    : label != null && [
        h("div", h("small.label", { title: label }, label), " ", FORMATS.chance(chance)),
        price != null && h("small", `market ${FORMATS.chance(price)}`),
      ];

// Gives a function that shows the table as the choices in an address describe it.
function questionTable(index, opens) {
  const words = new Map(Object.entries(index.questions).map(([key, parts]) => [key, plain(parts.join(" "))]));
  const rows = index.rows.map((row, place) => {
    const [id, question] = index.questions[row.question];
    const about = plain(`${row.topic} ${row.outcome ?? ""} ${row.day}`);
    return { ...row, questionKey: row.question, id, question, place, about };
  });
  const has = (column) => rows.some((row) => row[column] != null);
  const scores = Object.keys(SCORES).filter((column) => (column === "crps" ? has(column) : has(column) || !has("crps")));
  const headings = [...document.querySelectorAll("[data-sort]")];
  for (const heading of headings) heading.hidden = heading.dataset.sort in SCORES && !scores.includes(heading.dataset.sort);

  const order = $("#table").dataset.order;
  const usual = { search: "", arm: $("#arm")?.value ?? "", status: $("#status").value, page: "1", order: "down" };
  usual.sort = order in SCORES ? scores[0] : order;
  let chosen = usual;
  let statusWasChosen = false;

  const { compare } = new Intl.Collator(undefined, { numeric: true });
  function ordered(a, b) {
    // Outcomes go by their value, or by the share that happened, and named winners after those.
    const [one, other] = [a, b].map((row) => (chosen.sort === "outcome" ? (row.outcome_order ?? row.outcome) : row[chosen.sort]));
    // Rows without a value go last, whichever the direction.
    if (one == null || other == null) return (one == null) - (other == null);
    const gap = typeof one !== typeof other ? compare(typeof one, typeof other) : typeof one === "string" ? compare(one, other) : one - other;
    return chosen.order === "down" ? -gap : gap;
  }

  function show() {
    const wanted = plain(chosen.search).split(/\s+/);
    const matches = (row) => wanted.every((word) => words.get(row.questionKey).includes(word) || row.about.includes(word));
    const found = rows.filter((row) => (!chosen.arm || row.arm === chosen.arm) && (!chosen.status || row.status === chosen.status) && matches(row));
    found.sort((a, b) => ordered(a, b) || a.place - b.place);
    const page = Math.max(1, Math.min(parseInt(chosen.page) || 1, Math.ceil(found.length / PAGE_ROWS)));
    chosen = { ...chosen, page: String(page) };
    const [start, end] = [(page - 1) * PAGE_ROWS, Math.min(page * PAGE_ROWS, found.length)];
    $("#rows").replaceChildren(...found.slice(start, end).map(line));
    $("#count").textContent = found.length ? `${start + 1}–${end} of ${FORMATS.whole(found.length)}` : "No question matches.";
    $("#previous").disabled = page === 1;
    $("#next").disabled = end === found.length;
    for (const name of ["search", "arm", "status"]) if ($(`#${name}`)) $(`#${name}`).value = chosen[name];
    for (const heading of headings) {
      heading.ariaSort = heading.dataset.sort === chosen.sort ? (chosen.order === "down" ? "descending" : "ascending") : null;
    }
  }

  function choose(changes) {
    chosen = { ...chosen, page: "1", ...changes };
    show();
    remember($("#table").closest(".view").id, Object.entries(chosen).filter(([name, value]) => value !== usual[name]));
  }

  function line(row) {
    const href = `#forecast/${row.questionKey}/${row.key}`;
    const facts = present([$("#arm") && !chosen.arm && row.arm, row.topic]).join(" · ");
    return h(
      "tr",
      h("th", h("div.clamp", { title: row.id }, opens(row.questionKey) ? h("a", { href }, row.question) : row.question), h("small", facts)),
      h("td", row.day),
      h("td", row.status === "failed" ? h("span.badge.bad", "failed") : forecastCell(row)),
      h("td", { "data-name": "Outcome", title: row.outcome }, row.outcome ? h("div.clamp", row.outcome) : row.status !== "failed" && h("span.badge", row.status)),
      scores.map((column) => h("td", { "data-name": SCORES[column] }, row[column] != null && FORMATS.score(row[column]))),
    );
  }

  const turn = (step) => () => {
    choose({ page: String(Number(chosen.page) + step) });
    $("#table").scrollIntoView();
  };
  for (const heading of headings) {
    const { sort } = heading.dataset;
    const down = () => (sort === chosen.sort ? chosen.order !== "down" : LARGEST_FIRST.includes(sort));
    heading.onclick = () => choose({ sort, order: down() ? "down" : "up" });
  }
  $("#table .controls").oninput = ({ target }) => {
    statusWasChosen ||= target.id === "status";
    // A search looks at every question, unless the reader asked for only some.
    choose({ ...(target.id === "search" && !statusWasChosen && { status: target.value ? "" : usual.status }), [target.id]: target.value });
  };
  $("#previous").onclick = turn(-1);
  $("#next").onclick = turn(1);

  return (choices) => {
    chosen = Object.fromEntries(Object.entries(usual).map(([name, value]) => [name, choices.get(name) ?? value]));
    if (![...($("#arm")?.options ?? [])].some((option) => option.value === chosen.arm)) chosen.arm = usual.arm;
    statusWasChosen ||= Boolean(choices.get("status"));
    show();
  };
}
