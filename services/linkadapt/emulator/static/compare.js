// Finished runs side by side: a figure and a table for each kind of run that is ticked.
import { byId, call, element, label, title } from "./shared.js";

const KINDS = {
  link: {
    heading: "Agent",
    measures: [["spectral_efficiency", "Spectral efficiency (bit/s/Hz)"], ["bler", "BLER"]],
    name: (row, rows) => {
      const agent = row.role === "baseline" ? "best OLLA" : row.agent;
      return rows.some((other) => other.case !== row.case) ? `${row.case}: ${agent}` : agent;
    },
  },
  tune: { heading: "Method", measures: [["mean_sinr_db", "Mean SINR (dB)"]], name: (row) => row.method },
};
let drawn = "";

export async function compare(runs) {
  const key = runs.map((run) => run.id).join();
  if (key === drawn) return;
  const details = await Promise.all(runs.toReversed().map((run) => call("GET", `runs/${run.id}`)));
  drawn = key;
  byId("compare").hidden = !runs.length;
  byId("comparisons").querySelectorAll(".js-plotly-plot").forEach(Plotly.purge);
  byId("comparisons").replaceChildren();
  for (const [name, kind] of Object.entries(KINDS)) {
    const columns = details.filter((run) => run.kind === name).map((run) => column(run, kind));
    if (columns.length) await draw(kind, columns);
  }
}

function column(run, kind) {
  const rows = (run.results ?? []).filter((row) => row.role !== "candidate");
  return {
    title: `${title(run)} (${run.id})`,
    overrides: run.set,
    rows: new Map(rows.map((row) => [kind.name(row, rows), row])),
  };
}

function draw(kind, columns) {
  const names = [...new Set(columns.flatMap(({ rows }) => [...rows.keys()]))];
  const area = element("div", { style: "height: 400px" });
  const region = element("div", { className: "scroll", tabIndex: 0 }, table(kind, columns, names));
  byId("comparisons").append(element("figure", {}, area), region);
  const [measure, text] = kind.measures[0];
  const bars = columns.map(({ title, rows }) => ({
    type: "bar",
    name: label(title),
    x: names.map(label),
    y: names.map((name) => rows.get(name)?.[measure]),
    error_y: { array: names.map((name) => rows.get(name)?.[`${measure}_ci`]), thickness: 1, width: 2 },
  }));
  const layout = { xaxis: { type: "category" }, yaxis: { title: { text } }, showlegend: true };
  return plot(area, bars, layout, "comparison");
}

function table({ heading, measures }, columns, names) {
  const head = (text, more) => element("th", { scope: "col", className: "number", ...more }, text);
  const cell = (row, measure) => {
    const interval = row?.[`${measure}_ci`];
    const spread = interval == null ? "" : element("small", {}, ` ± ${interval.toFixed(3)}`);
    return element("td", { className: "number" }, row?.[measure]?.toFixed(3) ?? "–", spread);
  };
  const line = (name) => {
    const cells = columns.flatMap(({ rows }) => measures.map(([measure]) => cell(rows.get(name), measure)));
    return element("tr", {}, element("td", {}, name), ...cells);
  };
  const runs = columns.map(({ title, overrides }) =>
    head([title, ...overrides].join("\n"), { colSpan: measures.length, style: "white-space: pre-line" }),
  );
  return element(
    "table",
    {},
    element(
      "thead",
      {},
      element("tr", {}, head(heading, { rowSpan: 2, className: "" }), ...runs),
      element("tr", {}, ...columns.flatMap(() => measures.map(([, text]) => head(text)))),
    ),
    element("tbody", {}, ...names.map(line)),
  );
}
