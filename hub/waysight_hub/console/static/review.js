// A result's evidence and the decisions on it, alone or in Review's queue.

import { all, element, latestOnly, one } from "./dom.js";
import { onDrop } from "./drop.js";
import { call, fragment } from "./hub.js";
import "./picker.js";
import { arrivalMessage, attempt, leave, onSubmit, send, toast } from "./shell.js";

const [figure, keys] = [one("#comparison"), one("#keys")];
const candidate = () => one("[name=candidate]:checked");

/** This tab's decisions as [id, where it was made]. The U key must not undo a colleague's. */
const made = JSON.parse(sessionStorage.getItem("decisions") ?? "[]");
const remember = (decisions) => sessionStorage.setItem("decisions", JSON.stringify(decisions.slice(-100)));

function neighbour(list, step) {
  const links = all(`${list} a`);
  return links[links.findIndex((link) => link.ariaCurrent) + step];
}

async function decided({ id, summary }) {
  const here = one("#samples [aria-current]") ?? one("#queue [aria-current]") ?? location;
  remember([...made, [id, here.href]]);
  sessionStorage.setItem("undoable", id);
  await leave(summary, one("#queue") && (neighbour("#queue", 1)?.href ?? "/review"));
}

function undo(id) {
  const where = made.find(([each]) => each === id)?.[1];
  return attempt(one("main"), async () => {
    remember(made.filter(([each]) => each !== id));
    const { summary } = await call("DELETE", `/api/review/decisions/${id}`);
    await leave(`Undone: ${summary}`, where);
  });
}

onSubmit("[data-decides]", async (form) => decided(await send(form, form.dataset.decides)));
onSubmit("[data-ruling]", async (form) => {
  const body = new FormData(form);
  if ("ofCandidate" in form.dataset) body.set("place", candidate().value);
  if (!body.get("photo")?.size) body.delete("photo");
  await decided(await call("POST", "/api/review/decisions", body));
});
for (const button of all("[data-undo]")) button.addEventListener("click", () => undo(+button.dataset.undo));

const undoable = +sessionStorage.getItem("undoable");
sessionStorage.removeItem("undoable");
if (undoable && arrivalMessage) toast(arrivalMessage, element("button", { onclick: () => undo(undoable) }, "Undo"));

const compare = latestOnly(
  (photo) => fragment(figure.dataset.url + (photo ? `?photo=${photo}` : "")),
  (drawing) => {
    figure.replaceChildren(drawing);
    figure.ariaBusy = null;
  },
);

function showCandidate() {
  for (const label of all("[data-candidate]")) label.textContent = candidate().dataset.name;
  compare(candidate()?.dataset.photo);
}

if (figure) showCandidate();
one(".ranking")?.addEventListener("change", showCandidate);
for (const current of all("#queue [aria-current], #samples [aria-current]")) {
  current.scrollIntoView({ block: "nearest", inline: "center" });
}

onDrop(() => one("dialog[open] .drop"), async (reading) => {
  const files = await reading;
  if (!one("dialog[open]")) one("[data-open=new-place]")?.click();
  const [input, chosen] = [one("dialog[open] [type=file]"), new DataTransfer()];
  if (!input || !files.length) return;
  chosen.items.add(files[0][1]);
  input.files = chosen.files;
});

const areKeysOn = () => !localStorage.getItem("keys-off");
if (keys) {
  keys.checked = areKeysOn();
  keys.addEventListener("change", () => localStorage.setItem("keys-off", keys.checked ? "" : "1"));
}
const MOVES = { j: ["#queue", 1], k: ["#queue", -1], l: ["#samples", 1], h: ["#samples", -1] };

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isPlain = /^[a-z1-9]$/.test(key) && !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
  if (!isPlain || !areKeysOn() || one("dialog[open], form[aria-busy], main[aria-busy]")) return;
  event.preventDefault();
  if (key in MOVES) neighbour(...MOVES[key])?.click();
  else if (key === "u") made.length ? undo(made.at(-1)[0]) : toast("You have decided nothing in this tab.");
  else one(`[aria-keyshortcuts="${key}"]`)?.click();
});
