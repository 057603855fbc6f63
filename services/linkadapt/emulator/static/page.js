// The form, the list of runs, and the loop that keeps the page up to date.
import { compare } from "./compare.js";
import { byId, call, element, fileUrl, isActive, setText, showMessage, title } from "./shared.js";
import { watch } from "./watch.js";

const BUSY_PERIOD_MS = 700;
const IDLE_PERIOD_MS = 3000;
const form = byId("start");
const items = new Map(); // Items are updated in place, so that the keyboard's focus stays put.
let watched = null;
let wake = () => {};

async function act(action) {
  try {
    await action();
    showMessage(byId("refusal"), null);
  } catch (error) {
    showMessage(byId("refusal"), error.message);
    byId("refusal").scrollIntoView({ block: "nearest" });
  }
  wake();
}

const cancel = (run, next) =>
  act(async () => {
    await call("POST", `runs/${run.id}/cancel`);
    next.focus();
  });

async function remove(run) {
  if (!confirm(`Delete "${title(run)}" with its files and its agents?`)) return;
  await call("DELETE", `runs/${run.id}`);
  byId("runs-title").focus();
}

async function loadScenarios() {
  const { scenarios } = await call("GET", "scenarios");
  const select = form.elements.scenario;
  select.append(...scenarios.map(({ name }) => element("option", {}, name)));
  select.value = "quick";
  select.onchange = () => setText(byId("description"), scenarios[select.selectedIndex].description);
  select.onchange();
}

form.onsubmit = (event) => {
  event.preventDefault();
  const { scenario, seed, set } = form.elements;
  act(async () => {
    const run = await call("POST", "runs", {
      scenario: scenario.value,
      seed: seed.value === "" ? null : seed.valueAsNumber,
      set: set.value.split("\n").filter((line) => line.trim()),
    });
    location.hash = run.id;
  });
};

function newItem(run) {
  const item = byId("run").content.firstElementChild.cloneNode(true);
  const part = (selector) => item.querySelector(selector);
  item.dataset.id = run.id;
  Object.assign(part(".watch"), { href: `#${run.id}`, textContent: title(run) });
  part(".watch").onclick = () => setTimeout(() => byId("watch-title").focus());
  part(".when").textContent = [new Date(run.created).toLocaleString(), run.id, ...run.set].join(" · ");
  part(".report").href = fileUrl(run, "report.html");
  part("input").onchange = () => wake();
  part(".cancel").onclick = () => cancel(run, part(".watch"));
  part(".delete").onclick = () => act(() => remove(run));
  return item;
}

function list(runs) {
  for (const [id, item] of items) {
    if (!runs.some((run) => run.id === id)) items.delete(id), item.remove();
  }
  for (const run of runs.toReversed()) {
    if (!items.has(run.id)) byId("runs").prepend(items.set(run.id, newItem(run)).get(run.id));
    const part = (selector) => items.get(run.id).querySelector(selector);
    const percent = run.state === "running" ? ` ${Math.floor(100 * run.progress)}%` : "";
    setText(part(".state"), run.state + percent);
    part(".state").dataset.state = run.state;
    part(".watch").ariaCurrent = String(run === watched);
    part("label").hidden = part(".report").hidden = run.state !== "done";
    part(".cancel").hidden = !isActive(run);
  }
  byId("runs").hidden = !runs.length;
  byId("no-runs").hidden = runs.length > 0;
}

async function refresh() {
  if (!form.elements.scenario.length) await loadScenarios();
  const { runs } = await call("GET", "runs");
  watched = runs.find((run) => `#${run.id}` === location.hash) ?? runs[0];
  list(runs);
  await watch(watched);
  await compare(runs.filter((run) => items.get(run.id).querySelector("input").checked));
  return runs.some(isActive);
}

byId("cancel").onclick = () => cancel(watched, byId("watch-title"));
byId("row").onchange = onhashchange = document.onvisibilitychange = () => wake();

while (true) {
  const woken = new Promise((resolve) => (wake = resolve));
  let busy = false;
  try {
    if (!document.hidden) busy = await refresh();
    showMessage(byId("offline"), null);
  } catch (error) {
    showMessage(byId("offline"), error.message);
  }
  const period = busy ? BUSY_PERIOD_MS : IDLE_PERIOD_MS;
  await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, period))]);
}
