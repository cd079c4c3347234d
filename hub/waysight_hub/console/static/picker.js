// Choosing one of any number of places: type, move with the arrow keys, press Enter.

import { afterTyping, all, element, latestOnly, one } from "./dom.js";
import { call } from "./hub.js";

const SHOWN = 6;

for (const picker of all(".picker")) {
  const [search, choices] = [one("input", picker), one(".choices", picker)];
  const find = latestOnly(
    (text) => call("GET", `/api/places?${new URLSearchParams({ search: text, limit: SHOWN + 1 })}`),
    (places, text) => {
      const others = places.filter(({ id }) => id !== picker.dataset.without).slice(0, SHOWN);
      choices.replaceChildren(...others.map(({ id, name }, at) => element(
        "label",
        { className: "check" },
        element("input", { type: "radio", name: picker.dataset.name, value: id, required: true, checked: text && !at }),
        element("span", {}, name, " ", element("small", {}, id === name ? "" : id)),
      )));
      if (!others.length) choices.append(element("p", { className: "muted" }, "No such place"));
      search.setCustomValidity(others.length ? "" : "No such place");
    },
  );
  picker.closest("dialog").addEventListener("opened", () => find(search.value));
  // Until the answer comes, Enter must not choose from what was found for other text.
  search.addEventListener("input", () => search.setCustomValidity("Still searching"));
  search.addEventListener("input", afterTyping(() => find(search.value)));
  search.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const radios = all("input", choices);
    radios[radios.findIndex((radio) => radio.checked) + step]?.click();
  });
}
