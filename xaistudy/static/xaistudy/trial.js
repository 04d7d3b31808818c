// What a trial gains from JavaScript: keys, zoom, its time on the screen, and no rating of a picture that is missing.

const PREFIX_TIMEOUT_MS = 1200;
const MIN_ENLARGEMENT = 1.4;
const form = document.querySelector("form");
const questions = [...form.querySelectorAll(".question")];
const pictures = [...document.querySelectorAll(".pair img")];
const missing = document.getElementById("pictures-missing");
const zoom = document.querySelector("dialog");
const picturesShown = () => pictures.every((picture) => picture.complete && picture.naturalWidth);

// Time counts only while both pictures are there and the tab is in front.

let spent = 0;
let since = null;

function clock() {
  const now = performance.now();
  if (since !== null) spent += now - since;
  since = picturesShown() && !document.hidden ? now : null;
  return spent / 1000;
}

const seconds = Object.assign(document.createElement("input"), { type: "hidden", name: "seconds" });
form.append(seconds);
document.addEventListener("visibilitychange", clock);
clock();

// Pictures

function loadAgain(picture) {
  missing.hidden = false;
  setTimeout(() => (picture.src = picture.getAttribute("src")), 2000);
}

for (const picture of pictures) {
  picture.addEventListener("error", () => loadAgain(picture));
  picture.addEventListener("load", () => {
    clock();
    if (picturesShown()) missing.hidden = true;
  });
  if (picture.complete && !picture.naturalWidth) loadAgain(picture);
  picture.parentElement.addEventListener("click", (event) => {
    event.preventDefault();
    enlargePicture(picture);
  });
}

// A picture that fitting the window would hardly enlarge, as on an upright phone, is doubled and can be scrolled.
function enlargePicture(picture) {
  const getDisplayedWidth = (box) =>
    Math.min(box.clientWidth, (box.clientHeight * picture.naturalWidth) / picture.naturalHeight);
  const copy = picture.cloneNode();
  zoom.querySelector("img")?.remove();
  zoom.append(copy);
  zoom.showModal();
  if (getDisplayedWidth(copy) < MIN_ENLARGEMENT * getDisplayedWidth(picture)) {
    Object.assign(copy.style, { width: `${2 * getDisplayedWidth(picture)}px`, height: "auto" });
    zoom.scrollTo((zoom.scrollWidth - zoom.clientWidth) / 2, (zoom.scrollHeight - zoom.clientHeight) / 2);
  }
}

// Closing returns the focus to the picture's link, where Enter would open it again. The close event comes too late for
// a key that follows at once.
function closePicture(event) {
  event.preventDefault();
  zoom.close();
  const question = questions[markedIndex];
  (question.querySelector(":checked") ?? question.querySelector("input")).focus({ preventScroll: true });
}
zoom.addEventListener("click", closePicture);
zoom.addEventListener("cancel", closePicture);

form.addEventListener("submit", (event) => {
  seconds.value = clock().toFixed(3);
  if (picturesShown()) return;
  event.preventDefault();
  missing.hidden = false;
  missing.scrollIntoView({ block: "nearest" });
});

// A scale that does not fit on one line gets the whole width, or else becomes a list, since a wrapped one has no middle.

const LAYOUTS = ["beside", "below", "list"];
const isWrapped = ({ firstElementChild: first, lastElementChild: last }) => first.offsetTop !== last.offsetTop;

function chooseLayout() {
  for (const layout of LAYOUTS) {
    form.dataset.layout = layout;
    if (![...form.querySelectorAll(".choices")].some(isWrapped)) return;
  }
}
addEventListener("resize", chooseLayout);
chooseLayout();

// Keys: a number answers the marked question and moves the mark on, and Backspace moves it back. The mark stays after
// characters that may begin a longer number, as 1 begins 10, until the next key or a timeout.

let markedIndex;
let typedPrefix;
let prefixTimer;
let lastFocused;

function markQuestion(index) {
  markedIndex = Math.max(0, Math.min(index, questions.length - 1));
  typedPrefix = "";
  clearTimeout(prefixTimer);
  questions.forEach((question, other) => question.classList.toggle("marked", other === markedIndex));
}

const findChoices = (prefix) =>
  [...questions[markedIndex].querySelectorAll("input")].filter((input) => input.dataset.key?.startsWith(prefix));

function endPrefix() {
  const isComplete = findChoices(typedPrefix).some((input) => input.dataset.key === typedPrefix);
  markQuestion(isComplete ? markedIndex + 1 : markedIndex);
}

function typeCharacter(character) {
  if (typedPrefix && !findChoices(typedPrefix + character).length) endPrefix();
  const [index, typed] = [markedIndex, typedPrefix + character];
  const candidates = findChoices(typed);
  const choice = candidates.find((input) => input.dataset.key === typed);
  if (choice) {
    choice.checked = true;
    choice.focus();
    choice.dispatchEvent(new Event("input", { bubbles: true }));
  }
  if (candidates.some((input) => input !== choice)) {
    markQuestion(index);
    typedPrefix = typed;
    prefixTimer = setTimeout(endPrefix, PREFIX_TIMEOUT_MS);
  } else if (choice) {
    markQuestion(index + 1);
  }
}

document.addEventListener("focusin", ({ target }) => {
  // Returning from another tab or window focuses the same element again, which is no request to move the mark.
  const index = questions.indexOf(target.closest(".question"));
  if (target !== lastFocused && index >= 0) markQuestion(index);
  lastFocused = target;
});
questions.forEach((question, index) => question.addEventListener("change", () => markQuestion(index + 1)));
markQuestion(0);
document.body.classList.add("has-keys");

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("[type=text]");
  if (typing || zoom.open || form.ariaBusy || event.repeat || event.ctrlKey || event.altKey || event.metaKey) return;
  // The physical key serves where its character is no digit, as on French and Arabic keyboards.
  const isCharacter = /^\d$/.test(event.key) || (event.key === "-" && findChoices("-").length);
  const character = isCharacter ? event.key : event.code.match(/^Digit(\d)$/)?.[1];
  if (character) {
    typeCharacter(character);
  } else if (event.key === "Backspace") {
    markQuestion(typedPrefix ? markedIndex : markedIndex - 1);
  } else if (event.key === "Enter" && !event.target.matches("a, button")) {
    form.requestSubmit();
  } else {
    return;
  }
  event.preventDefault();
});
