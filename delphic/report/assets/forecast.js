// One forecast: the answer and its rationale first, then how it came about.

const OUTCOMES_SHOWN = 10;
const INGREDIENTS = { prior: "Base rate", price: "Market price", panel: "Panel" };

// `attempts` are all the forecasts of a question; `label` picks the outcome that the explanation follows.
function forecastView({ attempts, lines, questionKey }, key, label) {
  const attempt = attempts.find((one) => one.key === key) ?? attempts[0];
  const { question, forecast } = attempt;
  const likeliest = ({ forecast, scored }) =>
    scored.reduce((a, b) => (forecast.probabilities[b] > forecast.probabilities[a] ? b : a));
  const text = (numbers) => numbers.map((number) => lines[number]).join("\n");
  const shown = { ...attempt, text, label: label ?? (forecast && likeliest(attempt)) };
  const facts = [`As of ${attempt.as_of.slice(0, 10)}`, question.closes && `closes ${question.closes.slice(0, 10)}`, forecast?.subcategory];

  const other = (one) => {
    const name = one.arm === "live" ? one.as_of.slice(0, 16).replace("T", " ") : one.arm;
    const says = one.forecast ? FORMATS.chance(one.forecast.probabilities[shown.label ?? likeliest(one)]) : "failed";
    const href = `#forecast/${questionKey}/${one.key}`;
    return h("a", { href, "aria-current": one === attempt ? "true" : null }, `${name} `, h("b", says));
  };
  const follow = ({ target }) => showForecast({ attempts, lines, questionKey }, key, target.value);
  return [
    h("p.eyebrow", present(facts).join(" · ")),
    h(question.question.length > 160 ? "h1.long" : "h1", question.question),
    attempts.length > 1 && h("nav.attempts", attempts.map(other)),
    forecast ? answerCard(shown) : h("p.notice", h("b", "This forecast failed. "), attempt.error),
    fold("details.card", "Rules and background", () => [
      h("p.text", text(question.description) || "None were given."),
      h("p.hint", `Id ${question.id}`, question.url && [" · ", link(question.url)]),
    ]),
    forecast && [
      attempt.scored.length > 1 && h("label.controls", "Explain the outcome", outcomePicker(shown, follow)),
      h("div.grid", blendCard(shown), forecast.panel.length && pathsCard(shown)),
      forecast.panel.length && turnsCard(shown),
      handoffsCard(shown),
      evidenceCard(shown),
      memoryCard(shown),
      costCard(shown),
    ],
  ];
}

function showForecast(dossier, key, label) {
  $("#forecast").replaceChildren(...present(forecastView(dossier, key, label)));
  drawCharts($("#forecast"));
}

const outcomePicker = ({ scored, label }, change) =>
  h("select", { change }, scored.map((one) => h("option", { value: one, selected: one === label ? "" : null }, one)));

function answerCard(shown) {
  const { question, forecast, results, scored, outcome, label } = shown;
  const chances = forecast.probabilities;
  const row = (one) => {
    const happened = own(results, one);
    const price = own(question.market, one);
    return h(
      "div.outcome",
      h("span", one, happened != null && h(happened ? "span.good" : "span.hint", happened ? " ✓" : " ✗")),
      h("b", FORMATS.chance(chances[one])),
      h("span.rail", bar(chances[one]), price != null && h("i.price", { style: `left:${100 * price}%`, title: `Market ${FORMATS.chance(price)}` })),
    );
  };
  const ordered = shown.any_may_happen ? scored : [...question.outcomes].sort((a, b) => chances[b] - chances[a]);
  const rest = ordered.slice(OUTCOMES_SHOWN);
  const price = own(question.market, label);
  const notes = [...forecast.notes, shown.late && "An outcome was already known when this forecast was made."];
  return h(
    "section.card.answer",
    h(
      "div",
      h("p.figure", h("b", FORMATS.chance(chances[label])), h("span", label)),
      ordered.slice(0, OUTCOMES_SHOWN).map(row),
      rest.length && fold("details", counted(rest.length, "more outcome"), () => rest.map(row)),
      price != null && h("p.hint", `A tick marks the market's price: ${FORMATS.chance(price)} for “${label}”.`),
      shown.any_may_happen && scored.length > 1 && h("p.hint", "Any number of these may happen."),
      h("p", h(outcome ? "span.badge.filled" : "span.badge", resolved(shown))),
    ),
    h("div", h("h3", "Rationale"), rationale(shown, forecast.rationale), present(notes).map((note) => h("p.notice", note))),
  );
}

function resolved({ question, outcome, results, any_may_happen }) {
  const known = Object.keys(results).length;
  if (!known) return outcome ? "Void" : "Open";
  return any_may_happen ? `${known} of ${question.outcomes.length} resolved` : `Resolved: ${outcome}`;
}

function blendCard({ forecast, label }) {
  const { blend, base_rate: baseRate, pooled } = forecast;
  const row = (name, probabilities, weight, colour) => {
    const chance = own(probabilities, label);
    const cells = chance == null ? [h("td", "–"), h("td")] : [h("td", FORMATS.chance(chance)), h("td.wide", h("span.rail", bar(chance, colour)))];
    return h("tr", h("th", name), cells, h("td", weight?.toFixed(2)));
  };
  if (!blend && !pooled) return null;
  const parts = blend?.ingredients ?? [{ name: "panel", probabilities: pooled, weight: 1 }];
  const rows = parts.map((one) => row(own(INGREDIENTS, one.name) ?? one.name, one.probabilities, one.weight, 9));
  const precedent = (one) => h("li", one.question, " ", h("small", `${one.outcome} · ${one.resolved_on.slice(0, 10)}`));
  return card(
    "How the answer was put together",
    blend
      ? `A weighted sum of log odds. The weights rest on ${counted(blend.record_size, "resolved question")}.`
      : "The panel's pooled answer stands, with no calibration.",
    table("table.blend", ["", label, "", "Weight"], [rows, row(h("b", "Answer"), forecast.probabilities, null, 0)]),
    baseRate?.nearest.length &&
      fold("details", `Nearest precedents (effective sample ${baseRate.sample_size.toFixed(1)})`, () => h("ul", baseRate.nearest.map(precedent))),
  );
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
