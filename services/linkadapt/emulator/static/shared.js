export const byId = (id) => document.getElementById(id);
export const title = (run) => `${run.name}, seed ${run.seed}`;
export const isActive = (run) => run.state === "queued" || run.state === "running";
export const fileUrl = (run, name) => `runs/${encodeURIComponent(run.id)}/files/${name}`;

// Children that are strings become text, never markup.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Plotly's labels understand some HTML.
export const label = (name) => element("span", {}, String(name)).innerHTML;

// Rewriting the same text would make a screen reader say it again.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function showMessage(node, message) {
  setText(node, message ?? "");
  node.hidden = !message;
}

export async function call(method, path, body) {
  // Against `location`, because fetch refuses a base address that holds a password.
  const url = new URL(path, location.origin + location.pathname);
  const response = await fetch(url, { method, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("The emulator does not answer. Is it still running?");
  });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response.status === 204 ? null : response.json();
}
