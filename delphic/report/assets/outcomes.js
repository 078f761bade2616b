// A forecast of a list of outcomes: the answer, and the steps that gave it.

const OUTCOMES_SHOWN = 10;

const logit = (p) => Math.log(p / (1 - p));

// Gives the elements, and `point`, which marks the outcome that is followed without rebuilding the list.
function outcomeList(shown, pick) {
  const { question, forecast, results, scored } = shown;
  const chances = forecast.probabilities;
  const buttons = new Map();
  const row = (one) => {
    const [happened, price] = [own(results, one), own(question.market, one)];
    const picks = scored.length > 1;
    const element = h(
      picks ? "button.outcome" : "div.outcome",
      { click: picks ? () => pick(one) : null },
      h("span", one, happened != null && h(happened ? "span.good" : "span.hint", happened ? " ✓" : " ✗")),
      h("b", FORMATS.chance(chances[one])),
      h("span.rail", bar(chances[one]), price != null && h("i.price", { style: `left:${100 * price}%`, title: `Market ${FORMATS.chance(price)}` })),
    );
    if (picks) buttons.set(one, element);
    return element;
  };
  const ordered = shown.any_may_happen ? scored : [...question.outcomes].sort((a, b) => chances[b] - chances[a]);
  const winners = ordered.slice(OUTCOMES_SHOWN).filter((one) => own(results, one)).slice(0, OUTCOMES_SHOWN);
  const first = new Set([...ordered.slice(0, OUTCOMES_SHOWN), ...winners]);
  const rest = ordered.filter((one) => !first.has(one));
  const [figure, hint] = [h("p.figure"), h("p.hint")];
  const elements = [
    figure,
    [...first].map(row),
    rest.length && h("details.more", { open: rest.includes(shown.label) ? "" : null }, h("summary", counted(rest.length, "more outcome")), rest.map(row)),
    hint,
    shown.any_may_happen && scored.length > 1 && h("p.hint", "Any number of these may happen."),
  ];
  function point(label) {
    const price = own(question.market, label);
    figure.replaceChildren(h("b", FORMATS.chance(chances[label])), h("span", label));
    hint.textContent = price == null ? "" : `A tick marks the market's price: ${FORMATS.chance(price)} for “${label}”.`;
    for (const [one, button] of buttons) button.ariaPressed = String(one === label);
  }
  return { elements, point };
}

function blendCard(shown) {
  const { forecast, label } = shown;
  const { blend, base_rate: baseRate, pooled } = forecast;
  if (!blend && !pooled) return null;
  const row = (name, chance, weight, colour = 9) => {
    const cells = chance == null ? [h("td", "–"), h("td")] : [h("td", FORMATS.chance(chance)), h("td.wide", h("span.rail", bar(chance, colour)))];
    return h("tr", h("th", name), cells, h("td", chance != null && weight?.toFixed(2)));
  };
  const parts = (blend?.ingredients ?? [{ name: "panel", probabilities: pooled, weight: 1 }]).map((one) => ({
    name: ingredientName(one),
    chance: own(one.probabilities, label),
    weight: own(one.weights, label) ?? one.weight,
  }));
  const precedent = (one) => h("li", one.question, " ", h("small", `${one.outcome} · ${one.resolved_on.slice(0, 10)}`));
  return card(
    "How the answer was put together",
    blend
      ? `A weighted sum of log odds, measured from even chances. The weights need not add up to 1, and rest on ${counted(blend.record_size, "resolved question")}.`
      : "The panel's pooled answer stands, with no calibration.",
    table("table.blend", ["", label, "", "Weight"], [
      parts.map((one) => row(one.name, one.chance, one.weight)),
      blend && laterSteps(shown, parts).map(([name, chance]) => row(h("i", name), chance)),
      row(h("b", "Answer"), forecast.probabilities[label], null, 0),
    ]),
    baseRate?.nearest.length &&
      fold("details", `Nearest precedents (effective sample ${baseRate.sample_size.toFixed(1)})`, () => h("ul", baseRate.nearest.map(precedent))),
  );
}

// From the weighted sum to the answer. The first release recorded no steps, and its only one was to scale a list.
function laterSteps({ forecast, label, scored, any_may_happen }, parts) {
  if (forecast.blend.steps) return forecast.blend.steps.map((step) => [step.name, own(step.probabilities, label)]);
  if (any_may_happen || scored.length === 1 || parts.some((one) => one.chance == null)) return [];
  const sum = parts.reduce((total, one) => total + one.weight * logit(Math.min(Math.max(one.chance, 1e-4), 1 - 1e-4)), 0);
  const steps = [["Weighted sum", 1 / (1 + Math.exp(-sum))], ["Scaled to add up to 1", forecast.probabilities[label]]];
  return FORMATS.chance(steps[0][1]) === FORMATS.chance(steps[1][1]) ? [] : steps;
}
