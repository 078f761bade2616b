// Showing the view that the address names: #results, #questions, #memory or #forecast/QUESTION/FORECAST.
// What was chosen in a view follows a "?", so that a reload or a pasted link shows the same.

const addressed = () => {
  const [, path, query] = /^#?([^?]*)\??(.*)/s.exec(location.hash);
  return { path: path || (document.body.dataset.start ?? "").slice(1), choices: new URLSearchParams(query) };
};

function remember(path, choices) {
  const address = `#${path}?${new URLSearchParams(choices)}`;
  const tab = $(`.masthead a[data-view="${path}"]`);
  if (tab) tab.href = address;
  history.replaceState(null, "", address);
}

async function start() {
  const index = await unpack($("#packed-index"));
  const views = [...document.querySelectorAll(".view")];
  const tabs = [...document.querySelectorAll(".masthead a")];
  const scrolled = new Map();
  let current = views[0];

  // Chunks hold the questions in the order of the index, as far as there was room.
  const keys = Object.keys(index.questions);
  const places = new Map();
  for (const chunk of document.querySelectorAll("[data-questions]")) {
    for (let at = 0; at < chunk.dataset.questions; at++) places.set(keys[places.size], [chunk, at]);
  }
  const showTable = $("#table") && questionTable(index, (key) => places.has(key));

  async function route() {
    const address = location.hash;
    const { path, choices } = addressed();
    const [name, questionKey, key] = path.split("/");
    const view = views.find((one) => one.id === name) ?? views[0];
    const [chunk, at] = places.get(questionKey) ?? [];
    const source = view.id === "memory" ? !view.firstChild && $("#packed-memory") : chunk;
    const contents = source && (await unpack(source));
    if (address !== location.hash) return;

    scrolled.set(current, scrollY);
    current = view;
    for (const one of views) one.hidden = one !== view;
    for (const tab of tabs) {
      tab.ariaCurrent = tab.dataset.view === view.id ? "page" : null;
      if (tab.dataset.view === name) tab.href = address;
    }
    if (view.contains($("#table"))) showTable(choices);
    // This is markup from our own template, which escaped every value.
    if (view.id === "memory" && contents) view.innerHTML = contents;
    if (view.id === "forecast") {
      const dossier = contents && { attempts: contents.dossiers[at], lines: contents.lines, questionKey };
      const absent = h("p.notice", "The details of that forecast are not in this file.");
      view.replaceChildren(...(dossier ? present(forecastView(dossier, key, choices.get("outcome"))) : [absent]));
    }
    drawCharts(view);
    scrollTo(0, view.id === "forecast" ? 0 : (scrolled.get(view) ?? 0));
  }

  for (const tab of tabs) tab.dataset.view = tab.hash.slice(1);
  history.scrollRestoration = "manual";
  addEventListener("hashchange", route);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawCharts(current));
  await route();
}

start();
