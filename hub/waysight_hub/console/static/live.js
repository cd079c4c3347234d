import { all, element, one, reconcile } from "./dom.js";
import { call, fragment } from "./hub.js";
import { createMap, extentOf, fit, showPlaces } from "./map.js";
import { poll } from "./shell.js";

const MOST_NAMED_DEVICES = 20;
const FRESH_MS = 20_000;

const [feed, pause, map] = [one("#feed"), one("#pause"), createMap()];
const followed = new URLSearchParams(location.search).get("device");
const devices = new Map();
const trail = new Map();
let [isPaused, isFramed, newestId] = [false, false, 0];

showPlaces(map);

function moveDevice(id, position) {
  if (!devices.has(id)) {
    const icon = L.divIcon({ className: "vehicle", iconSize: [18, 18] });
    const marker = L.marker(position, { icon, title: id, zIndexOffset: 500, keyboard: false });
    const label = { permanent: true, direction: "bottom", offset: [0, 6], className: "label of-vehicle" };
    if (devices.size < MOST_NAMED_DEVICES || id === followed) marker.bindTooltip(element("span", {}, id), label);
    marker.on("click", () => location.assign(`/?${new URLSearchParams({ device: id })}`));
    devices.set(id, { marker: marker.addTo(map), askedMs: 0 });
    if (devices.size === MOST_NAMED_DEVICES + 1) {
      one("#map").classList.add("crowded");
      for (const [other, each] of devices) if (other !== followed) each.marker.unbindTooltip();
    }
  }
  const device = devices.get(id);
  device.marker.setLatLng(position);
  if (id === followed && isFramed && !map.getBounds().pad(-0.1).contains(position)) map.panTo(position);
  return device;
}

function showOnMap(rows) {
  const seen = new Map(rows.map((row) => [+row.dataset.key, JSON.parse(row.dataset.seen)]).reverse());
  for (const [id, dot] of trail) if (!seen.has(id)) trail.delete(id) && dot.remove();
  for (const [id, { device, lat, lon, status, historical }] of seen) {
    if (trail.has(id)) continue;
    const dot = L.circleMarker([lat, lon], { radius: 4, className: `dot ${status}` });
    trail.set(id, dot.on("click", () => location.assign(`/results/${id}`)).addTo(map));
    if (pause && !historical && id > newestId) moveDevice(device, [lat, lon]).askedMs = isFramed ? Date.now() : 0;
  }
  newestId = Math.max(newestId, ...seen.keys());
}

async function refreshDevices() {
  for (const { id, status, fix } of await call("GET", "/live/devices")) {
    // Queries come more often than health does, so a device that is asking is placed by them.
    const isAsking = Date.now() - (devices.get(id)?.askedMs ?? 0) < FRESH_MS;
    if (fix && !isAsking && (isFramed || !devices.has(id))) moveDevice(id, [fix.lat, fix.lon]);
    const icon = devices.get(id)?.marker.getElement();
    if (icon) [icon.dataset.status, icon.title] = [status, `${id}: ${status}`];
  }
  if (!isFramed) {
    const positions = [...devices].filter(([id]) => !followed || id === followed).map(([, each]) => each.marker.getLatLng());
    const points = followed && positions.length ? positions : [...extentOf(one("#map")), ...positions];
    fit(map, points);
    isFramed = points.length > 0;
  }
}

// The list holds still under a mouse, or a click would land on the row that had just taken another's place.
let isPointedAt = false;
feed.addEventListener("pointermove", ({ pointerType }) => (isPointedAt = pointerType === "mouse"));
feed.addEventListener("pointerleave", () => (isPointedAt = false));

showOnMap(all("[data-seen]", feed));
poll(5000, refreshDevices);
if (pause) {
  pause.addEventListener("click", () => (pause.textContent = (isPaused = !isPaused) ? "Resume" : "Pause"));
  poll(1000, async () => {
    const fresh = await fragment(`/live/feed${location.search}`);
    showOnMap(all("[data-seen]", fresh));
    if (!isPointedAt || one(".empty", feed)) reconcile(feed, fresh);
  }, () => isPaused);
}
