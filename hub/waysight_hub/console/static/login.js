import { call } from "./hub.js";

const form = document.querySelector("form");

async function logIn(token) {
  try {
    await call("POST", "/login", { token });
    const next = URL.parse?.(new URLSearchParams(location.search).get("next") ?? "/", location);
    location.replace(next?.origin === location.origin ? next : "/");
  } catch (error) {
    form.querySelector(".problem").textContent = error.message;
    form.elements.token.select();
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  logIn(form.elements.token.value);
});

// The demo's link carries its token after the #, which a browser sends to nobody.
function logInByLink() {
  if (!location.hash) return;
  const token = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
  logIn(token);
}
logInByLink();
addEventListener("hashchange", logInByLink);
