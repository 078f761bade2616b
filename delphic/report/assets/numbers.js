// A forecast of a number or a date. report/scales.py words each answer, and gives the charts as data.

function intervalList({ drawn }) {
  const row = ([name, words]) => h("div.outcome", h("span", name), h("b", words));
  return { elements: [h("p.figure.long", h("b", drawn.median), h("span", "median")), drawn.intervals.map(row)], point: () => {} };
}

function historyCard({ drawn, question }) {
  const hint = question.kind
    ? "The values that were known. The fan runs straight to the forecast's 50% and 90% intervals, and says nothing of the days between."
    : "The values that were known.";
  return drawn.history && card("History", hint, chartOf(drawn.history, "The series' history"));
}

function distributionsCard({ drawn, forecast }) {
  const hint = `The chance of each value or less${forecast.panel.length ? ", as each agent last gave it" : ""}. A steeper line is surer.`;
  return card("Distributions", hint, chartOf(drawn.distributions, "Cumulative distributions"));
}

function mixtureCard({ forecast }) {
  const { blend } = forecast;
  if (!blend) return null;
  const row = (name, one) => h("tr", h("th", name), h("td", one.headline), h("td", one.widened && `× ${one.widened.toFixed(2)}`), h("td", one.weight?.toFixed(2)));
  return card(
    "How the answer was put together",
    `Each distribution is widened as its record suggests, and their chances are mixed. The record holds ${counted(blend.record_size, "resolved question")}.`,
    table("table.blend", ["", "Median", "Width", "Weight"], [blend.ingredients.map((one) => row(ingredientName(one), one)), row(h("b", "Answer"), forecast)]),
  );
}
