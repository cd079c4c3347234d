// The map. Leaflet reads a string as markup, so it is only ever given elements.

import { element, latestOnly, one } from "./dom.js";
import { call } from "./hub.js";

const MAX_ZOOM = 21;
const CLOSE_ZOOM = 19;
const MOST_LABELLED = 120;
const LABEL_ROOM_PX = 80;

export function createMap() {
  const tiles = one("meta[name=tiles]");
  const map = L.map("map", { maxZoom: MAX_ZOOM, minZoom: 1, zoomSnap: 0.25, worldCopyJump: true, attributionControl: false, zoomControl: false });
  addGraticule(map);
  if (tiles.content) {
    const attribution = element("span", {}, tiles.dataset.attribution).outerHTML;
    L.tileLayer(tiles.content, { maxZoom: MAX_ZOOM, maxNativeZoom: 19, attribution, referrerPolicy: "origin" }).addTo(map);
    L.control.attribution({ prefix: false }).addTo(map);
  }
  L.control.zoom({ position: "bottomright" }).addTo(map);
  L.control.scale({ imperial: false }).addTo(map);
  map.setView([20, 0], 2);
  fit(map, extentOf(one("#map")));
  return map;
}

export const extentOf = (holder) => JSON.parse(holder?.dataset.extent ?? "[]");

export function fit(map, points) {
  if (points.length) map.fitBounds(points, { padding: [56, 40], maxZoom: CLOSE_ZOOM + 0.5, animate: false });
}

/** Numbered lines of latitude and longitude, by which to find one's way when there are no tiles. */
function addGraticule(map) {
  map.createPane("graticule").style.zIndex = 150;
  const lines = L.layerGroup().addTo(map);
  const style = { pane: "graticule", className: "graticule", interactive: false, keyboard: false };
  map.on("moveend", () => {
    lines.clearLayers();
    const [view, wide] = [map.getBounds(), map.getBounds().pad(0.3)];
    const leastDeg = (360 / 256 / 2 ** map.getZoom()) * 110;
    const decade = 10 ** Math.floor(Math.log10(leastDeg));
    const step = Math.min(60, decade * [1, 2, 5, 10].find((factor) => factor * decade >= leastDeg));
    const steps = (from, to) => Array.from({ length: (to - from) / step + 1 }, (_, at) => (Math.ceil(from / step) + at) * step);
    const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
    const draw = (ends, labelAt, degrees, sides, iconAnchor) => {
      const html = element("span", { ariaHidden: "true" }, `${Math.abs(degrees).toFixed(digits)}°${sides[+(degrees < 0)]}`);
      L.polyline(ends, style).addTo(lines);
      const { x } = map.latLngToContainerPoint(labelAt);
      if (x < LABEL_ROOM_PX || x > map.getSize().x + 1) return; // Cut off, it would read as another number.
      L.marker(labelAt, { ...style, icon: L.divIcon({ html, className: "degrees", iconSize: [90, 16], iconAnchor }) }).addTo(lines);
    };
    const [south, north] = [Math.max(-85, wide.getSouth()), Math.min(85, wide.getNorth())];
    for (const lat of steps(south, north).filter((each) => each <= north)) {
      draw([[lat, wide.getWest()], [lat, wide.getEast()]], [lat, view.getEast()], lat, "NS", [94, -8]);
    }
    for (const lon of steps(wide.getWest(), wide.getEast())) {
      draw([[south, lon], [north, lon]], [Math.min(85, view.getNorth()), lon], L.Util.wrapNum(lon, [-180, 180]), "EW", [94, -2]);
    }
  });
}

/** Keep the places in view drawn, and return a function that draws them again. */
export function showPlaces(map, { filter = () => "", without = null, interactive = true } = {}) {
  const layer = L.layerGroup().addTo(map);
  const refresh = latestOnly(
    () => {
      const view = map.getBounds().pad(0.15);
      const edges = { south: view.getSouth(), west: view.getWest(), north: view.getNorth(), east: view.getEast() };
      return call("GET", `/places/pins?${new URLSearchParams({ ...edges, zoom: map.getZoom() })}&${filter().slice(1)}`);
    },
    ({ places, clusters }) => {
      layer.clearLayers();
      const labelled = [];
      for (const place of places.filter(({ id }) => id !== without)) {
        const permanent = !clusters.length && places.length <= MOST_LABELLED && claimRoom(map, place, labelled);
        const className = `pin ${place.enabled ? (place.rating ?? "") : "disabled"}`;
        const pin = L.circleMarker([place.lat, place.lon], { radius: 7, className, bubblingMouseEvents: !interactive });
        pin.bindTooltip(element("span", {}, place.name), { permanent, direction: "top", offset: [0, -2], className: "label" });
        if (interactive) pin.on("click", () => location.assign(`/place?${new URLSearchParams({ id: place.id })}`));
        pin.addTo(layer).getElement().tabIndex = -1;
      }
      for (const { lat, lon, count } of clusters) {
        const html = element("span", {}, count < 1000 ? count : `${Math.round(count / 1000)}k`);
        const side = Math.round(20 + 7 * Math.log10(count));
        L.marker([lat, lon], { icon: L.divIcon({ html, className: "cluster", iconSize: [side, side] }), keyboard: false })
          .on("click", () => map.setView([lat, lon], map.getZoom() + 2))
          .addTo(layer);
      }
    },
  );
  map.on("moveend", refresh);
  refresh();
  return refresh;
}

function claimRoom(map, place, taken) {
  const { x, y } = map.latLngToContainerPoint([place.lat, place.lon]);
  const halfWidth = Math.min(80, 3.4 * place.name.length + 6);
  const box = L.bounds([x - halfWidth, y - 28], [x + halfWidth, y + 4]);
  return !taken.some((other) => other.intersects(box)) && Boolean(taken.push(box));
}
