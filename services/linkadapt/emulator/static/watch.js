// The run being watched: its progress, its signals, one agent's table and its files.
import { byId, call, element, fileUrl, isActive, label, setText, showMessage, title } from "./shared.js";

const SIGNALS = [
  { field: "sinr_db", name: "SINR (dB)" },
  { field: "beam", name: "Beam", shape: "hv" },
  { field: "mcs", name: "MCS", shape: "hv" },
  { field: "bler", name: "BLER" },
];
let drawn = "";

export async function watch(run) {
  byId("watch").hidden = !run;
  if (!run) return;
  const key = () => [run.id, run.state, run.progress, byId("row").value].join();
  if (key() === drawn) return;

  setText(byId("watch-title"), title(run));
  byId("progress").value = run.progress;
  setText(byId("percent"), `${Math.floor(100 * run.progress)}%`);
  setText(byId("status"), run.state === "running" ? run.stage : run.state);
  showMessage(byId("failure"), run.error);
  byId("cancel").hidden = !isActive(run);
  byId("report").hidden = byId("downloads").hidden = run.state !== "done";
  byId("report").href = fileUrl(run, "report.html");
  if (run.state === "done") listFiles(await call("GET", `runs/${run.id}`));

  const asked = byId("row").value;
  const live = await call("GET", `runs/${run.id}/live?${new URLSearchParams({ row: asked })}`);
  if (byId("row").value !== asked) return; // The user chose another meanwhile.
  listRows(live);
  drawn = key();
  byId("live").hidden = byId("row-label").hidden = !live.samples.length;
  if (live.samples.length) await Promise.all([drawSignals(run, live.samples), drawTable(live)]);
}

function listFiles(run) {
  const link = (name) => element("a", { href: fileUrl(run, name), download: "" }, name);
  byId("files").replaceChildren(...run.files.map((name) => element("li", {}, link(name))));
}

function listRows({ rows, row }) {
  const select = byId("row");
  if (!rows.length) return;
  if (rows.join() !== [...select.options].map((option) => option.value).join()) {
    select.replaceChildren(...rows.map((name) => element("option", {}, name)));
  }
  if (select.value !== row) select.value = row;
}

function drawSignals(run, samples) {
  const shown = SIGNALS.filter(({ field }) => field !== "beam" || samples.some((s) => s.beam >= 0));
  const layout = {
    grid: { rows: shown.length, columns: 1, ygap: 0.15 },
    xaxis: { title: { text: "Progress of the run" }, tickformat: ".0%", hoverformat: ".1%" },
    margin: { t: 24 },
    showlegend: false,
    uirevision: run.id,
  };
  const traces = shown.map(({ field, name, shape }, index) => {
    const axis = index ? index + 1 : "";
    layout[`yaxis${axis}`] = { title: { text: name }, rangemode: field === "bler" ? "tozero" : "normal" };
    return {
      x: samples.map((sample) => sample.progress),
      y: samples.map((sample) => sample[field]),
      name,
      yaxis: `y${axis}`,
      mode: samples.length < 20 ? "lines+markers" : "lines",
      line: { shape, width: 1.6 },
    };
  });
  return plot(byId("signals"), traces, layout, "signals");
}

function drawTable({ row, table }) {
  if (!table?.states.length) {
    setText(byId("table-caption"), `There is no table to show for ${row}.`);
    const hidden = { visible: false };
    return plot(byId("table"), [], { xaxis: hidden, yaxis: hidden }, "q-table");
  }
  const z = table.q.map((values, s) => values.map((q, m) => (table.visits[s][m] || q ? q : null)));
  const tried = table.visits.flat().filter(Boolean).length;
  const cells = table.states.length * table.mcs.length;
  setText(byId("table-caption"), `Q-table of ${row}: ${tried} of ${cells} cells tried.`);
  const heat = {
    type: "heatmap",
    x: table.states.map((state) => (typeof state === "string" ? label(state) : state)),
    y: table.mcs,
    z,
    transpose: true,
    colorscale: "Viridis",
    colorbar: { title: { text: "Q" }, thickness: 12 },
    hoverongaps: false,
    hovertemplate: "State %{x}, MCS %{y}: Q %{z:.4g}<extra></extra>",
  };
  const axis = (text) => ({ title: { text }, showgrid: false, zeroline: false });
  const layout = { xaxis: axis("State"), yaxis: axis("MCS"), margin: { t: 24 }, uirevision: row };
  return plot(byId("table"), [heat], { ...layout, meta: "q-table" }, "q-table");
}
