// Showing the view that the address names: #results, #questions, #memory or #forecast/QUESTION/FORECAST.

async function start() {
  const index = await unpack($("#packed-index"));
  const views = [...document.querySelectorAll(".view")];
  const scrolled = new Map();
  let current = views[0];

  // Chunks hold the questions in the order of the index, as far as there was room.
  const keys = Object.keys(index.questions);
  const places = new Map();
  for (const chunk of document.querySelectorAll("[data-questions]")) {
    for (let at = 0; at < chunk.dataset.questions; at++) places.set(keys[places.size], [chunk, at]);
  }

  async function route() {
    const address = location.hash;
    const [name, questionKey, key] = (address || document.body.dataset.start || "").slice(1).split("/");
    const view = views.find((one) => one.id === name) ?? views[0];
    const [chunk, at] = places.get(questionKey) ?? [];
    const source = view.id === "memory" ? !view.firstChild && $("#packed-memory") : chunk;
    const contents = source && (await unpack(source));
    if (address !== location.hash) return;

    scrolled.set(current, scrollY);
    current = view;
    for (const one of views) one.hidden = one !== view;
    for (const tab of document.querySelectorAll(".masthead a")) tab.ariaCurrent = tab.hash === `#${view.id}` ? "page" : null;
    // This is markup from our own template, which escaped every value.
    if (view.id === "memory" && contents) view.innerHTML = contents;
    if (view.id !== "forecast") drawCharts(view);
    else if (contents) showForecast({ attempts: contents.dossiers[at], lines: contents.lines, questionKey }, key);
    else view.replaceChildren(h("p.notice", "The details of that forecast are not in this file."));
    scrollTo(0, view.id === "forecast" ? 0 : (scrolled.get(view) ?? 0));
  }

  if ($("#table")) questionTable(index, (key) => places.has(key));
  history.scrollRestoration = "manual";
  addEventListener("hashchange", route);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawCharts(current));
  await route();
}

start();
