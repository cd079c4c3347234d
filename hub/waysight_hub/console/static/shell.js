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

export function poll(intervalMs, refresh) {
  async function turn() {
    try {
      if (!document.hidden) await refresh();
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

export function onSubmit(selector, act) {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || !form.matches(selector)) return;
    event.preventDefault();
    attempt(form, () => act(form));
  }, { capture: selector !== "[data-api]" });
}

/** `route` is a method and a path. */
export const send = (form, route = form.dataset.api) => call(...route.split(" "), Object.fromEntries(new FormData(form)));

/** Keep the address in step with a search form, and load what it finds. */
export function onSearch(form, load) {
  function search() {
    const given = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", `${location.pathname}${given.size ? "?" : ""}${given}`);
    load();
  }
  form.addEventListener("input", afterTyping(search));
  form.addEventListener("submit", (event) => event.preventDefault());
}

onSubmit("[data-api]", async (form) => {
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  const response = await send(form);
  await leave([form.dataset.done, response?.warning].filter(Boolean).join(" "), form.dataset.then);
});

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
document.addEventListener("error", ({ target }) => {
  if (target.matches?.("img.thumb")) target.replaceWith(element("span", { className: "thumb" }));
}, { capture: true });

// The browser may bring back a page as it was left: out of date, and with its form still busy.
addEventListener("pageshow", ({ persisted }) => persisted && all("[aria-busy]").length && location.reload());

showTimes();
setInterval(showTimes, 1000);
export const arrivalMessage = sessionStorage.getItem("toast");
sessionStorage.removeItem("toast");
if (arrivalMessage) toast(arrivalMessage);
