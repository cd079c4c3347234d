import { all, one, showTimes } from "./dom.js";
import { call, fragment } from "./hub.js";
import { createMap, showPlaces } from "./map.js";
import "./picker.js";
import { leave, onSubmit, send } from "./shell.js";

const [place, form, map] = [one("#place").dataset, one("#position"), createMap()];
const { lat, lon, range_m: range } = form.elements;
const pin = L.marker([0, 0], { draggable: true, autoPan: true, title: "Drag to move this place", alt: "This place's pin" });
const reach = L.circle([0, 0], { radius: 1, className: "reach", interactive: false });
const isEdited = (input) => input.value !== input.defaultValue;

function showPin() {
  const position = lat.value && lon.value && [+lat.value, +lon.value];
  position ? pin.setLatLng(position).addTo(map) : pin.remove();
  position && range.value > 0 ? reach.setLatLng(position).setRadius(+range.value).addTo(map) : reach.remove();
  if (position && !map.getBounds().contains(position)) map.panTo(position);
  for (const button of all("button", form)) button.disabled = ![lat, lon, range].some(isEdited);
}

function moveTo(position) {
  [lat.value, lon.value] = [position.lat.toFixed(6), position.wrap().lng.toFixed(6)];
  showPin();
}

if (lat.value) map.setView([+lat.value, +lon.value], 18, { animate: false });
showPlaces(map, { without: place.id, interactive: false });
showPin();
pin.on("dragend", () => moveTo(pin.getLatLng()));
map.on("click", ({ latlng }) => lat.defaultValue || moveTo(latlng));
form.addEventListener("input", showPin);
form.addEventListener("reset", () => setTimeout(showPin));

onSubmit("#position", async () => {
  const edit = { clear: [] };
  const number = (input) => (input.value ? +input.value : null);
  if ([lat, lon].some(isEdited)) {
    lat.value || lon.value ? Object.assign(edit, { lat: number(lat), lon: number(lon) }) : edit.clear.push("position");
  }
  range.value ? (edit.range_m = number(range)) : edit.clear.push("range_m");
  await call("PATCH", place.url, edit);
  await leave("Position saved.");
});

onSubmit("#merge form", async (merge) => {
  const { id, name } = await send(merge);
  await leave(`Merged into “${name}”.`, `/place?${new URLSearchParams({ id })}`);
});

async function rate() {
  await call("POST", `/api/ratings?${new URLSearchParams({ place: place.id })}`);
  one("#rating").replaceChildren(await fragment(`/place/rating?${new URLSearchParams({ id: place.id })}`));
  showTimes();
}

if ("enabled" in place) rate();
