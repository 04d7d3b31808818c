// Sends a page's form without leaving the page, so that a dropped connection costs nothing: the answers stay on the
// screen and are sent again until the server says that it has them. The server stores a page once, however often it
// arrives. What is sent is always what was on the screen when the participant pressed the button.

const SAVED = 204;
const REFUSED = [404, 422]; // the server has a page that says why
const notSaved = document.getElementById("not-saved");
let retryTimer;

async function send(form, button) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  clearTimeout(retryTimer);
  const body = new URLSearchParams(new FormData(form));
  if (button?.name) body.set(button.name, button.value);
  const request = { method: "POST", body, headers: { "X-Save": "yes" }, signal: AbortSignal.timeout?.(20_000) };
  const response = await fetch(location.href, request).catch(() => null);
  if (response?.status === SAVED) return location.replace(response.headers.get("Location"));
  if (REFUSED.includes(response?.status)) return form.submit();
  form.ariaBusy = null;
  if (notSaved.hidden) {
    form.after(notSaved);
    notSaved.hidden = false;
    notSaved.scrollIntoView({ block: "nearest" });
  }
  retryTimer = setTimeout(() => send(form, button), 2000 + 2000 * Math.random()); // not everyone at once after an outage
}

document.addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  event.preventDefault();
  send(event.target, event.submitter);
});

// A request in flight cannot be changed, so the form is read-only until it ends. `disabled` would drop the focus.
for (const type of ["click", "beforeinput"]) {
  document.addEventListener(type, (event) => event.target.closest("[aria-busy]") && event.preventDefault());
}

// An edit between two attempts may be one of several, so nothing is sent until the button is pressed again.
document.addEventListener("input", () => clearTimeout(retryTimer));

// The second half of a double click could land on the next page's button.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

// A page that Back brings out of the browser's memory is stale, and in a lab it may be someone else's.
addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
});
