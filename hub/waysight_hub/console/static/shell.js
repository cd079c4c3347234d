// What every page has: messages, dialogs, polling, and forms that call the API.

import { afterTyping, all, element, one, showTimes } from "./dom.js";
import { Refusal, call } from "./hub.js";

const TOAST_MS = 8000;
let toastTimer;

export function toast(text, ...extras) {
  const close = element("button", { onclick: () => one("#toast").replaceChildren(), ariaLabel: "Close" }, "×");
  one("#toast").replaceChildren(element("span", {}, text), ...extras, close);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(close.onclick, TOAST_MS);
}

/** Go to a page, or load this one again, and say something there. */
export function leave(message, url) {
  if (message) sessionStorage.setItem("toast", message);
  url ? location.assign(url) : location.reload();
  return new Promise(() => {}); // The form stays busy until the page goes.
}

export function poll(intervalMs, refresh, isPaused = () => false) {
  async function turn() {
    try {
      if (document.hidden || isPaused()) return;
      await refresh();
      one("#offline").hidden = true;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      one("#offline").hidden = false;
    } finally {
      setTimeout(turn, intervalMs);
    }
  }
  turn();
}

/** Do one thing at a time for a form, and show a refusal beside it. */
export async function attempt(form, act) {
  if (form.ariaBusy) return;
  const problem = one(".problem", form);
  form.ariaBusy = "true";
  problem?.replaceChildren();
  try {
    await act();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    problem ? problem.append(error.message) : toast(error.message);
  } finally {
    form.ariaBusy = null;
  }
}

/** A page's own handlers capture, so that they come before the one for every `data-api` form. */
export function onSubmit(selector, act, capture = true) {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || !form.matches(selector)) return;
    event.preventDefault();
    attempt(form, () => act(form));
  }, { capture });
}

/** `route` is a method and a path. */
export const send = (form, route = form.dataset.api) => call(...route.split(" "), Object.fromEntries(new FormData(form)));

/** Keep the address in step with a search form, and load what it finds. */
export function onSearch(form, load) {
  function search() {
    const given = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", `${location.pathname}?${given}`.replace(/\?$/, ""));
    load();
  }
  form.addEventListener("input", afterTyping(search));
  form.addEventListener("submit", (event) => event.preventDefault());
}

onSubmit("[data-api]", async (form) => {
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  const response = await send(form);
  await leave([form.dataset.done, response?.warning].filter(Boolean).join(" "), form.dataset.then);
}, false);

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-open]");
  if (opener) {
    const dialog = document.getElementById(opener.dataset.open);
    dialog.showModal();
    document.activeElement.select?.();
    dialog.dispatchEvent(new Event("opened"));
  }
  target.closest("[data-close]")?.closest("dialog").close();
});

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  toast(event.reason.message);
});

// A result may name a photo that has since been removed.
const blank = (picture) => picture.replaceWith(element("span", { className: "thumb" }));
document.addEventListener("error", ({ target }) => target.matches?.("img.thumb") && blank(target), { capture: true });
all("img.thumb").filter((picture) => picture.complete && !picture.naturalWidth).forEach(blank);

// The browser may bring back a page as it was left: out of date, and with its form still busy.
addEventListener("pageshow", ({ persisted }) => persisted && all("[aria-busy]").length && location.reload());

showTimes();
setInterval(showTimes, 1000);
export const arrivalMessage = sessionStorage.getItem("toast");
sessionStorage.removeItem("toast");
if (arrivalMessage) toast(arrivalMessage);
