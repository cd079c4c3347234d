import { latestOnly, one, reconcile } from "./dom.js";
import { call, fragment } from "./hub.js";
import { createMap, extentOf, fit, showPlaces } from "./map.js";
import { onSearch } from "./shell.js";

const MOST_RATED_UNASKED = 100;

const [list, unrated, map] = [one("#places"), one("#unrated"), createMap()];
const refreshPins = showPlaces(map, { filter: () => location.search });
const refresh = latestOnly(() => fragment(`/places/list${location.search}`), (fresh, isNewSearch) => {
  reconcile(list, fresh);
  if (isNewSearch) {
    list.scrollTop = 0;
    fit(map, extentOf(one("[data-extent]", list)));
  }
  refreshPins();
});
onSearch(one("#find"), () => refresh(true));

async function rate() {
  const [button, status] = [one("button", unrated), one("span", unrated)];
  button.disabled = true;
  try {
    for (let due = +unrated.dataset.due; due; ) {
      status.textContent = `Rating: ${due.toLocaleString("en")} to go…`;
      unrated.dataset.due = due = (await call("POST", "/api/ratings")).due;
      await refresh(false);
    }
    unrated.remove();
  } finally {
    button.disabled = false;
  }
}

if (unrated) {
  one("button", unrated).addEventListener("click", rate);
  if (unrated.dataset.due <= MOST_RATED_UNASKED) rate();
}
