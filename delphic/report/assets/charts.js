// Drawing the charts that report/charts.py describes, in the page's current colours.

const MARKS = ["circle", "rectRot", "rect", "triangle"];
const DAY = 86_400_000;

function drawCharts(view) {
  for (const chart of Object.values(Chart.instances)) chart.destroy();
  const style = getComputedStyle(document.body);
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  Object.assign(Chart.defaults, { color: colour("muted"), borderColor: colour("line"), animation: false });
  Chart.defaults.font.family = style.fontFamily;
  for (const canvas of view.querySelectorAll("canvas")) {
    const spec = JSON.parse(canvas.dataset.chart);
    // Charts that are stacked in a card share their dates.
    const stack = [...canvas.closest(".card").querySelectorAll("canvas")].map((one) => JSON.parse(one.dataset.chart));
    if (spec.x.format === "day") Object.assign(spec.x, dayRange(stack));
    new Chart(canvas, chartConfig(spec, colour, canvas.parentElement.matches(".low")));
  }
}

function dayRange(specs) {
  const times = specs.flatMap((spec) => spec.series.flatMap((series) => series.points.map((point) => point.x)));
  return { min: times.reduce((a, b) => Math.min(a, b)), max: times.reduce((a, b) => Math.max(a, b)) };
}

function chartConfig(spec, colour, beneath) {
  const datasets = spec.series.map((series) => {
    // A colour is a position among arms or agents, or the name of one of the page's own.
    const paint = colour(typeof series.colour === "string" ? series.colour : `c${series.colour % 10}`);
    return {
      label: series.name,
      data: series.points,
      borderColor: paint,
      backgroundColor: series.band ? `${paint}30` : paint,
      fill: series.band === "to" && "-1",
      pointStyle: MARKS[series.colour % MARKS.length] ?? "circle",
      pointRadius: series.points.map((point) => point.radius ?? (series.points.length > 20 ? 0 : 3)),
      pointHoverRadius: series.band ? 0 : 8,
      borderWidth: series.band ? 0 : 2,
      borderDash: series.dashed ? [5, 4] : [],
      stepped: spec.stepped,
      clip: false,
    };
  });
  if (spec.diagonal) {
    const data = [0, 1].map((at) => ({ x: at, y: at }));
    datasets.push({ data, borderColor: colour("muted"), borderDash: [4, 4], borderWidth: 1, pointRadius: 0 });
  }
  const [x, y] = [spec.x, spec.y].map((axis) => FORMATS[axis.format ?? "whole"]);
  const label = ({ dataset, raw }) => ` ${dataset.label}: ${y(raw.y)}${raw.note ? ` (${raw.note})` : ""}`;
  const legend = { usePointStyle: true, boxWidth: 7, boxHeight: 7, filter: (item) => item.text };
  return {
    type: "line",
    data: { datasets },
    options: {
      maintainAspectRatio: false,
      layout: { padding: { top: 8, right: 8 } },
      interaction: { mode: "nearest", intersect: false },
      scales: { x: scale(spec.x, x), y: { ...scale(spec.y, y), afterFit: (axis) => (axis.width = 64) } },
      plugins: {
        legend: { display: datasets.filter((one) => one.label).length > 1 && !beneath, position: "bottom", labels: legend },
        tooltip: { filter: (item) => item.dataset.label, callbacks: { title: ([item]) => item && x(item.raw.x), label } },
      },
    },
  };
}

function scale({ title, format, ...range }, spell) {
  const ticks = { callback: spell, maxTicksLimit: 6, maxRotation: 0, autoSkipPadding: 16 };
  if (format === "whole" || format === "round") ticks.precision = 0;
  const axis = { type: "linear", ...range, ticks, title: { display: Boolean(title), text: title }, border: { display: false } };
  if (format === "day") {
    axis.afterBuildTicks = (built) => {
      const shares = built.chart.width < 440 ? [0, 0.5, 1] : [0, 1 / 3, 2 / 3, 1];
      const days = shares.map((share) => range.min + DAY * Math.round(((range.max - range.min) * share) / DAY));
      built.ticks = [...new Set(days)].map((value) => ({ value }));
    };
  }
  if (format === "day" || format === "round") ticks.align = "inner";
  return axis;
}
