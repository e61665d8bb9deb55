// Search, filters and copy buttons. Every page reads whole without them.
"use strict";

const FIRST_OPERATIONS = 30;

// As kerneldb's filters compare names: without case and punctuation.
const fold = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

function setUpSearch(form) {
  const more = document.querySelector(".more");
  const operations = [...document.querySelectorAll(".operation")].map((element) => {
    const heading = element.querySelector("header").textContent;
    const rows = [...element.querySelectorAll("li")].map((row) => ({
      row,
      text: fold(heading + (row.dataset.words ?? row.querySelector(".who").textContent + row.querySelector(".where").textContent)),
      facts: { ...element.dataset, ...row.dataset },
    }));
    return { element, rows, text: fold(heading) };
  });

  function show(limit) {
    const { q, state, ...chosen } = Object.fromEntries(new FormData(form));
    const words = q.split(/\s+/).map(fold);
    const wanted = Object.entries(chosen).filter(([, value]) => value);
    const hasWords = (text) => words.every((word) => text.includes(word));
    let found = 0;
    let runs = 0;
    for (const { element, rows, text } of operations) {
      for (const { row, text, facts } of rows) {
        row.hidden = !hasWords(text) || (state !== "" && !row.classList.contains(state)) ||
          wanted.some(([name, value]) => (name in facts ? facts[name] !== value : !facts.words.includes(value)));
      }
      const shown = rows.reduce((sum, { row, facts }) => sum + (row.hidden ? 0 : Number(facts.runs ?? 1)), 0);
      const matches = rows.length > 0 ? shown > 0 : hasWords(text) && !state && wanted.length === 0;
      element.hidden = !matches || ++found > limit;
      runs += shown;
    }
    form.querySelector("output").value =
      found > 0 ? `${count(runs, "standing run")} of ${count(found, "operation")}` : "Nothing matches.";
    more.hidden = found <= limit;
    more.textContent = `Show all ${count(found, "operation")}`;
  }

  // The address keeps the search, so that it can be shared and survives the back button.
  for (const [name, value] of new URLSearchParams(location.search)) {
    const field = form.elements.namedItem(name);
    if (field) field.value = value;
  }
  form.addEventListener("input", () => show(FIRST_OPERATIONS));
  form.addEventListener("change", () => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", `?${query}`);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => {
    const hidden = operations.filter(({ element }) => element.hidden);
    show(Infinity);
    hidden.find(({ element }) => !element.hidden)?.element.querySelector("a").focus();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || form.contains(event.target)) return;
    event.preventDefault();
    form.elements.q.focus();
  });
  form.hidden = false;
  show(FIRST_OPERATIONS);
}

function addCopyButton(block) {
  const button = Object.assign(document.createElement("button"), { className: "copy", textContent: "Copy" });
  button.addEventListener("click", async () => {
    button.textContent = await navigator.clipboard.writeText(block.textContent).then(() => "Copied", () => "Not allowed");
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  block.before(button);
}

document.querySelectorAll("form.search").forEach(setUpSearch);
if (navigator.clipboard) document.querySelectorAll("details > pre, #cite > pre").forEach(addCopyButton);
