// The panel of one forecast: each agent's path, what it read and cited, and what it passed on.
// `shown` is an attempt from report/dossiers.py, with `text` to spell its packed lines and `label`, the outcome followed.

const distinct = (values) => [...new Set(values)].sort((a, b) => a - b);
const agentName = (agent) => h("span.arm", h(`i.dot.c${(agent - 1) % 10}`), `Agent ${agent}`);
const turnOf = (forecast, agent, round) => forecast.panel.find((turn) => turn.agent === agent && turn.round === round);

function citation(forecast, id) {
  const number = forecast.sources.findIndex((source) => source.id === id);
  const reveal = () => {
    const details = $(`#document-${number} details`);
    details.open = true;
    details.scrollIntoView({ block: "center" });
  };
  return h("button.cite", { click: reveal, title: forecast.sources[number].title || id }, `${number + 1}`);
}

// A rationale, with the ids that it cites as numbers that lead to the documents.
function rationale({ forecast, text }, lines, cited = []) {
  const apart = new Set(cited);
  const known = new Set(forecast.sources.map((source) => source.id));
  const parts = text(lines).split(/(\[[^[\]]+\])/).map((part, position) => {
    const inside = part.slice(1, -1);
    const ids = known.has(inside) ? [inside] : inside.split(/[,;]/).map((id) => id.trim());
    return position % 2 && ids.every((id) => known.has(id)) ? ids.map((id) => (apart.delete(id), citation(forecast, id))) : part;
  });
  const others = [...apart].filter((id) => known.has(id)).map((id) => citation(forecast, id));
  return [
    text(lines) ? h("p.text", parts) : h("p.hint", "No rationale was recorded."),
    others.length && h("p.hint", apart.size < cited.length ? "Also cites " : "Cites ", others),
  ];
}

function transcript({ text }, { call }) {
  if (!call) return h("p.hint", "This call is not in the ledger.");
  const replies = call.replies.map((reply, n) => [call.replies.length > 1 ? `Reply ${n + 1}` : "Reply", reply]);
  const parts = [["System", call.system], ["Prompt", call.prompt], ...replies];
  return [parts.map(([name, lines]) => [h("h3", name), h("pre", text(lines))]), call.error && h("p.bad", call.error)];
}

function pathsCard({ forecast, label, scored }) {
  const agents = distinct(forecast.panel.map((turn) => turn.agent));
  const series = agents.map((agent) => ({
    name: `Agent ${agent}`,
    colour: agent - 1,
    points: forecast.panel
      .filter((turn) => turn.agent === agent)
      .map((turn) => ({ x: turn.round, y: turn.probabilities[label], radius: 5 })),
  }));
  const rounds = Math.max(...forecast.panel.map((turn) => turn.round));
  if (rounds < 2) return null;
  // In a long list every chance may be small.
  const highest = Math.max(...forecast.panel.map((turn) => turn.probabilities[label]));
  const max = scored.length > 2 ? [0.05, 0.25, 1].find((one) => highest <= one) : 1;
  const spec = { x: { format: "round", min: 1, max: rounds }, y: { format: "percent", min: 0, max }, series };
  return card("Each agent's path", `The chance of “${label}”, round by round.`, chartOf(spec, "Each agent's path"));
}

function turnsCard(shown) {
  const { forecast, label, text } = shown;
  const agents = distinct(forecast.panel.map((turn) => turn.agent));
  const answer = (agent, round) => {
    const turn = turnOf(forecast, agent, round);
    const receipt = forecast.receipts.find((one) => one.agent === agent && one.round === round);
    return h(
      "div.turn",
      h("header", agentName(agent), turn ? h("b", saying(turn, label)) : h("span.bad", "no answer")),
      turn && rationale(shown, turn.rationale, turn.cited),
      receipt && fold("details.call", "Prompt and reply", () => transcript(shown, receipt)),
    );
  };
  const rounds = distinct(forecast.panel.map((turn) => turn.round)).map((round) => [
    h("h3", `Round ${round}`),
    h("div.turns", agents.map((agent) => answer(agent, round))),
  ]);
  return card("What the agents said", shown.question.kind ? "Each figure is a median." : `Each figure is the chance of “${label}”.`, rounds);
}

function handoffsCard({ forecast, label }) {
  if (!forecast.handoffs || !forecast.sources.some((source) => source.agent)) return null;
  const move = (agent, round) => {
    const [before, after] = [round, round + 1].map((one) => turnOf(forecast, agent, one));
    const path = before == null ? "" : `${saying(before, label)} → `;
    return h("li", agentName(agent), h("span", `${path}${saying(after, label)}`));
  };
  const passed = forecast.handoffs.map(({ agent, round, documents, to }) =>
    h(
      "div.handoff",
      h(
        "div",
        h("p", agentName(agent), ` cited in round ${round}:`),
        documents.map((id) => h("p", citation(forecast, id), " ", forecast.sources.find((one) => one.id === id).title || id)),
      ),
      h("ul", to.map((listener) => move(listener, round))),
    ),
  );
  const hint = passed.length
    ? "A private document was cited in a rationale that the others read before answering again. They may have moved for other reasons."
    : "No rationale that cited a private document reached another agent.";
  return card("Private evidence passed on", hint, passed);
}

function evidenceCard({ forecast, text }) {
  const { sources, research } = forecast;
  if (!sources.length && !research) return null;
  const agents = distinct(forecast.panel.map((turn) => turn.agent));
  const mark = (source, agent) => {
    const turns = forecast.panel.filter((turn) => turn.agent === agent);
    const state = ["cited", "evidence"].find((field) => turns.some((turn) => turn[field].includes(source.id)));
    const title = `Agent ${agent} ${state === "cited" ? "cited" : "read"} it`;
    return h("td", state && h(`i.mark.${state}.c${(agent - 1) % 10}`, { title, role: "img", "aria-label": title }));
  };
  const rows = sources.map((source, number) => {
    const contents = () => [
      h("p.hint", [source.id, source.published ?? "undated"].join(" · "), source.url && [" · ", link(source.url)]),
      h("p.text", text(source.text)),
    ];
    return h(
      "tr",
      { id: `document-${number}` },
      h("th", fold("details", [h("small", `${number + 1} `), source.title || text(source.text).slice(0, 100) || source.id], contents)),
      h("td", h(source.agent ? "span.badge.filled" : "span.badge", source.agent ? "private" : "public")),
      agents.map((agent) => mark(source, agent)),
    );
  });
  return card(
    "Evidence",
    sources.length && "Every agent reads the public documents, and one reads each private one. A ring means read, and a dot cited.",
    sources.length && table("table.map", ["Document", "", ...agents.map((agent) => `A${agent}`)], rows),
    research && searchNote(research),
  );
}

function searchNote({ provider, queries, found, late, undated, errors }) {
  const summary = `Searched ${provider}: found ${counted(found, "document")}; dropped ${late} as too late and ${undated} as undated`;
  return fold("details", summary, () => h("ul", queries.map((query) => h("li", query)), errors.map((error) => h("li.bad", error))));
}
