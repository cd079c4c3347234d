// Talking to the hub.

export class Refusal extends Error {}

async function request(method, url, body) {
  const headers = { "x-waysight-console": "1" };
  if (body && !(body instanceof FormData)) {
    headers["content-type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(url, { method, headers, body }).catch(() => {
    const orElse = body instanceof FormData ? ", or a file has changed since it was chosen" : "";
    throw new Refusal(`The hub does not answer${orElse}.`);
  });
  if (response.status === 401) {
    location.assign(`/login?${new URLSearchParams({ next: location.pathname + location.search })}`);
    throw new Refusal("Log in again.");
  }
  if (!response.ok) {
    const { detail = `the hub answered ${response.status}` } = await response.json().catch(() => ({}));
    throw new Refusal(sentence(detail));
  }
  return response;
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

export async function call(method, url, body) {
  const response = await request(method, url, body);
  return response.status === 204 ? null : response.json();
}

/** Markup from the hub's own templates, the only kind that is ever parsed. */
export async function fragment(url) {
  const template = document.createElement("template");
  template.innerHTML = await (await request("GET", url)).text();
  return template.content;
}
