// Building and refreshing parts of a page.

export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

/** Strings among the children become text, never markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const UNITS = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];

export function showTimes(within = document) {
  for (const time of all("time", within)) {
    const then = new Date(time.dateTime);
    const ageS = (Date.now() - then) / 1000;
    const [unitS, unit] = UNITS.find(([seconds]) => ageS >= seconds) ?? [];
    let words = unit ? `${Math.floor(ageS / unitS)} ${unit} ago` : "just now";
    if (ageS < -60 || ageS > 7 * 86400) words = then.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    if (time.textContent !== words) time.textContent = words;
    time.title ||= then.toLocaleString();
  }
}

const sources = new WeakMap();

/** Replace only the keyed children that changed, so that focus, scrolling and pictures stay put. */
export function reconcile(container, fresh) {
  const old = new Map([...container.children].map((child) => [child.dataset.key, child]));
  const wanted = [...fresh.children].map((child) => {
    const kept = old.get(child.dataset.key);
    if (kept && sources.get(kept) === child.outerHTML) return kept;
    sources.set(child, child.outerHTML);
    return child;
  });
  const focused = container.contains(document.activeElement) && document.activeElement;
  const focusable = (child) => [child, ...all("a, button", child)];
  const holder = focused && focused.closest("[data-key]");
  for (const child of old.values()) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, at) => container.children[at] === child || container.insertBefore(child, container.children[at]));
  const heir = holder && wanted.find((child) => child.dataset.key === holder.dataset.key);
  if (heir) focusable(heir)[focusable(holder).indexOf(focused)]?.focus({ preventScroll: true });
  showTimes(container);
}

/** Wraps a load so that a slow answer cannot overwrite a later one. */
export function latestOnly(load, show) {
  let asked = 0;
  return async (...given) => {
    const mine = ++asked;
    const loaded = await load(...given);
    if (mine === asked) show(loaded, ...given);
  };
}

export function afterTyping(act) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, 150);
  };
}
