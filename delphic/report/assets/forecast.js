// One forecast: the answer and its rationale first, then how it came about.

const INGREDIENTS = { prior: "Base rate", price: "Market price", panel: "Panel", series: "Series", flat: "Flat over the range" };
const ingredientName = ({ name }) => own(INGREDIENTS, name) ?? name;

// What a forecast or a turn says: its chance of that outcome or, on a scale, its median and interval.
const saying = (holder, label) => holder.headline ?? (own(holder.probabilities, label) == null ? "–" : FORMATS.chance(holder.probabilities[label]));

// `attempts` are all the forecasts of a question. `wanted` names the outcome that the explanation follows.
function forecastView({ attempts, lines, questionKey }, key, wanted) {
  const attempt = attempts.find((one) => one.key === key) ?? attempts[0];
  const { question, forecast, scored } = attempt;
  const likeliest = ({ forecast, scored }) => scored.reduce((a, b) => (forecast.probabilities[b] > forecast.probabilities[a] ? b : a), scored[0]);
  const text = (numbers) => numbers.map((number) => lines[number]).join("\n");
  const shown = { ...attempt, text, label: scored.includes(wanted) ? wanted : forecast && likeliest(attempt) };
  const due = question.target_date && `due ${question.target_date.slice(0, 10)}`;
  const facts = [`As of ${attempt.as_of.slice(0, 10)}`, question.closes && `closes ${question.closes.slice(0, 10)}`, due, forecast?.subcategory];

  const other = (one) => {
    const name = one.arm === "live" ? one.as_of.slice(0, 16).replace("T", " ") : one.arm;
    const href = `#forecast/${questionKey}/${one.key}${scored.length > 1 && forecast ? `?${new URLSearchParams({ outcome: shown.label })}` : ""}`;
    const says = one.forecast ? saying(one.forecast, shown.label ?? likeliest(one)) : "failed";
    return h("a", { href, "aria-current": one === attempt ? "true" : null }, h("b", says), ` ${name}`);
  };
  const [others, explanation] = [h("nav.attempts"), h("div")];
  const answer = forecast && (question.kind ? intervalList(shown) : outcomeList(shown, pick));
  const picker = forecast && scored.length > 1 && h("select", { change: () => pick(picker.value) }, scored.map((one) => h("option", { value: one }, one)));

  // Only what depends on the outcome is built again, so that open lists, the focus and the reader's place are kept.
  function follow() {
    others.replaceChildren(...attempts.map(other));
    if (!forecast) return;
    if (picker) picker.value = shown.label;
    answer.point(shown.label);
    explanation.replaceChildren(...present(explanationOf(shown)));
  }
  function pick(label) {
    const place = document.activeElement.closest("main *") ?? picker;
    const { top } = place.getBoundingClientRect();
    shown.label = label;
    follow();
    drawCharts($("#forecast"));
    scrollBy(0, place.getBoundingClientRect().top - top);
    remember(`forecast/${questionKey}/${attempt.key}`, { outcome: label });
  }
  follow();

  return [
    h("p.eyebrow", present(facts).join(" · ")),
    h(question.question.length > 160 ? "h1.long" : "h1", question.question),
    attempts.length > 1 && others,
    forecast ? answerCard(shown, answer.elements) : h("p.notice", h("b", "This forecast failed. "), attempt.error),
    fold("details.card", "Rules and background", () => [
      h("p.text", text(question.description) || "None were given."),
      h("p.hint", `Id ${question.id}`, question.url && [" · ", link(question.url)]),
    ]),
    picker && h("label.controls", "Explain the outcome", picker),
    forecast && [explanation, attempt.rescored && h("p.notice", attempt.rescored), evidenceCard(shown), memoryCard(shown), costCard(shown)],
  ];
}

function explanationOf(shown) {
  const hasPanel = shown.forecast.panel.length;
  const cards = shown.question.kind
    ? [h("div.grid", historyCard(shown), distributionsCard(shown)), mixtureCard(shown)]
    : h("div.grid", blendCard(shown), hasPanel && pathsCard(shown), historyCard(shown));
  return [cards, hasPanel && turnsCard(shown), handoffsCard(shown)];
}

function answerCard(shown, answer) {
  const { forecast, outcome, scores } = shown;
  const notes = [...forecast.notes, shown.late && "An outcome was already known when this forecast was made."];
  const scored = Object.entries(scores).map(([name, value]) => h("span.score", `${name} `, h("b", FORMATS.score(value))));
  return h(
    "section.card.answer",
    h("div", h("p.result", h(outcome ? "span.badge.filled" : "span.badge", resolved(shown)), scored), answer),
    h("div", h("h3", "Rationale"), rationale(shown, forecast.rationale), present(notes).map((note) => h("p.notice", note))),
  );
}

function resolved({ outcome, results, any_may_happen }) {
  if (!Object.keys(results).length) return outcome ? "Void" : "Open";
  return any_may_happen ? outcome : `Resolved: ${outcome}`;
}

function memoryCard({ forecast, text }) {
  const entry = (one) => h("div.entry", h("p", h("b", one.name), " ", h("small", one.kind)), h("p.text", text(one.text)));
  const version = forecast.memory_version && `From version ${forecast.memory_version}, worded as the agents saw it.`;
  return forecast.memory.length && card("Memory in use", version, forecast.memory.map(entry));
}

function costCard(shown) {
  const { usage, receipts, setup } = shown.forecast;
  const spent = (one) =>
    `${FORMATS.whole(one.input_tokens)} tokens in, ${FORMATS.whole(one.output_tokens)} out, cost ${FORMATS.dollars(one.cost_usd)}`;
  const call = (one) => fold("details.row", [one.purpose, " ", h("small", `${one.model} · ${spent(one)}`)], () => transcript(shown, one));
  const total = usage.calls ? `${counted(usage.calls, "call")}, ${spent(usage)}.` : "No model call was recorded.";
  return card("Cost and calls", `${total} Setup: ${setup}.`, receipts.map(call));
}
