// Copy buttons, figures that keep themselves up to date, and a sign that a report is being built.

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard; // browsers offer it only over https and on this computer
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.dataset.copy);
    const label = button.textContent;
    button.textContent = "Copied";
    button.disabled = true;
    setTimeout(() => Object.assign(button, { textContent: label, disabled: false }), 1200);
  });
}

for (const part of document.querySelectorAll("[data-live]")) {
  setInterval(async () => {
    if (document.hidden) return;
    const response = await fetch(part.dataset.live, { redirect: "error" }).catch(() => null);
    part.classList.toggle("stale", !response?.ok);
    if (response?.ok) part.innerHTML = await response.text();
  }, 5000);
}

const building = document.getElementById("building");
for (const link of building?.parentElement.querySelectorAll("a") ?? []) {
  link.addEventListener("click", async (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    building.hidden = false;
    if (link.pathname.endsWith(".html")) return;
    event.preventDefault(); // a page is not told when an ordinary download has arrived
    await download(link.href).catch(() => location.assign(link.href)); // the server's own page says what is wrong
    building.hidden = true;
  });
}
if (building) addEventListener("pageshow", () => (building.hidden = true));

async function download(address) {
  const response = await fetch(address, { redirect: "error" });
  const [, name] = response.headers.get("Content-Disposition").match(/=(?:utf-8'')?"?([^"]+)/);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: decodeURIComponent(name) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
