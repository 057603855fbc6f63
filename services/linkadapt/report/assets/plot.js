// The look of every figure, in reports and on the emulator's page.
const AXIS = { gridcolor: "#e6eaef", zerolinecolor: "#aab3bf", automargin: true, title: { standoff: 8 } };
const THEME = {
  layout: {
    font: { family: "system-ui, sans-serif", size: 13, color: "#1c2733" },
    colorway: ["#0b62a4", "#d95f02", "#1b9e77", "#c2185b", "#7e57c2", "#a6761d", "#00a3c4", "#6b8e23"],
    margin: { l: 56, r: 16, t: 36, b: 48 },
    title: { x: 0, xref: "paper", font: { size: 14 } },
    legend: { tracegroupgap: 0 },
    hoverlabel: { namelength: -1 },
    xaxis: AXIS,
    yaxis: AXIS,
  },
};

const redraws = new WeakMap();
matchMedia("(max-width: 700px)").onchange = () =>
  document.querySelectorAll(".js-plotly-plot").forEach((element) => redraws.get(element)?.());

function plot(element, data, layout, name) {
  redraws.set(element, () => plot(element, data, layout, name));
  // Beside a narrow plot the legend would leave no room for the data.
  const below = { orientation: "h", yref: "container", y: 0, yanchor: "bottom", maxheight: 0.25 };
  const legend = { ...(element.clientWidth < 640 ? below : {}), ...layout.legend };
  const xaxis = { ...(layout.meta === "q-table" ? stateTicks(data[0].x) : {}), ...layout.xaxis };
  return Plotly.react(element, data, { template: THEME, ...layout, legend, xaxis }, {
    responsive: true,
    displaylogo: false,
    showSendToCloud: false,
    modeBarButtonsToRemove: ["select2d", "lasso2d"],
    toImageButtonOptions: { format: "svg", filename: name },
  });
}

// States may have long names. Three stand under the table, and hovering shows the others.
function stateTicks(states) {
  if (typeof states[0] !== "string") return {};
  const tickvals = [1, 3, 5].map((sixths) => states[Math.floor((states.length * sixths) / 6)]);
  const ticktext = tickvals.map((name) => name.replace(/(.{1,12})(?: |$)/g, "$1<br>").slice(0, -4));
  return { type: "category", tickvals, ticktext, tickangle: 0, tickfont: { size: 10 } };
}

function saveSvg(element, name) {
  const size = { width: element.clientWidth, height: element.clientHeight };
  return Plotly.downloadImage(element, { format: "svg", filename: name, ...size });
}
