// The calculator's form, and its intervals from the trees that it was shipped with.

const FORMULAS = JSON.parse(byId("formulas").textContent);
const CELLS = ["tp", "fp", "fn", "tn"];
const SETTINGS = ["g", "beta", "cost_fn", "cost_fp", "prevalence"];
const LARGEST_COUNT = 2n ** 53n;

function intervalOf(metric, names) {
  if (!metric.interval) return null;
  const { z, score, poisson, bounds } = FORMULAS.interval;
  const [events, size] = FORMULAS.metrics[metric.interval.of].tree.slice(1).map((tree) => evaluate(tree, names));
  if (!size) return null;
  return [events, size - events].map((few, side) => {
    if (!few) return side;
    const given = { z, size, share: events / size, bound: bounds[few] };
    const ends = [score[side], ...(few in bounds ? [poisson[side]] : [])].map((tree) => evaluate(tree, given));
    return evaluate(metric.interval.through, { end: side ? Math.max(...ends) : Math.min(...ends) });
  });
}

function atPrevalence(metric, names) {
  const cells = Object.entries(FORMULAS.atPrevalence).map(([cell, rate]) => [cell, measure(rate, names)]);
  const lacking = cells.find(([, found]) => found.reason);
  return lacking ? lacking[1] : measure(metric, Object.fromEntries(cells.map(([cell, { value }]) => [cell, value])));
}

// Up to two decimals, but never a rounded 0% or 100%.
function percentage(share) {
  if (Number.isNaN(share)) return written(share);
  const rounded = +(100 * share).toFixed(2);
  return rounded === 0 && share > 0 ? "<0.01%" : rounded === 100 && share < 1 ? ">99.99%" : `${rounded}%`;
}

function countProblem(text) {
  if (text === "") return "Enter a count; 0 if there are none.";
  if (/^[-−]/.test(text)) return "A count cannot be negative.";
  // 1,000 is one in some countries and a thousand in others.
  if (!/^\d+$/.test(text)) return "Enter a whole number, in digits only.";
  return BigInt(text) > LARGEST_COUNT ? "The largest count is 2^53." : "";
}

function settingProblem(input) {
  if (input.id === "beta" && !(input.valueAsNumber > 0)) return "Enter a number above 0.";
  if (input.validity.valid) return "";
  return input.max ? `Enter a number from 0 to ${input.max}.` : "Enter a number of 0 or more.";
}

function complain(id, problem) {
  byId(`${id}-problem`).textContent = problem;
  byId(id).setAttribute("aria-invalid", Boolean(problem));
  return problem;
}

const typed = (id) => byId(id).value.normalize("NFKC").trim();

function reveal(shown, status = "") {
  for (const part of document.querySelectorAll("[data-result]")) part.hidden = !shown;
  byId("waiting").hidden = shown;
  byId("status").textContent = status;
}

function withdraw(status) {
  reveal(false, status);
  for (const figure of document.querySelectorAll(".value, .interval, .filled")) figure.textContent = "";
  history.replaceState(null, "", location.href.split("#")[0]);
}

function showFigure(place, metric, { value, reason }, ends) {
  place.querySelector(".value").textContent = metric.percent ? percentage(value) : written(value, metric.tally);
  place.querySelector(".interval").textContent = reason ?? (ends ? ends.map(percentage).join(" to ") : "");
  place.classList.toggle("undefined", Number.isNaN(value));
}

function filledIn(metric, names) {
  return metric.written.replace(/[a-z_]+/gi, (name) => {
    const value = names[name.toLowerCase()];
    return Number.isNaN(value) ? name : value.toLocaleString("en-US", { maximumSignificantDigits: 16 });
  });
}

function calculate() {
  const wrong = CELLS.filter((id) => complain(id, countProblem(typed(id))));
  if (wrong.length) return byId(wrong[0]).focus();
  const names = Object.fromEntries(CELLS.map((id) => [id, Number(typed(id))]));
  for (const id of SETTINGS) names[id] = complain(id, settingProblem(byId(id))) ? NaN : byId(id).valueAsNumber;
  names.prevalence /= 100;
  for (const place of document.querySelectorAll("[data-metric]")) {
    const metric = FORMULAS.metrics[place.dataset.metric];
    showFigure(place, metric, measure(metric, names), intervalOf(metric, names));
    place.querySelector(".filled").textContent = `= ${filledIn(metric, names)}`;
  }
  for (const place of document.querySelectorAll("[data-elsewhere]")) {
    const metric = FORMULAS.metrics[place.dataset.elsewhere];
    showFigure(place, metric, atPrevalence(metric, names));
    if (Number.isNaN(names.prevalence)) place.querySelector(".value").textContent = "–";
  }
  const changed = SETTINGS.filter((id) => byId(id).value !== byId(id).defaultValue);
  byId("link").href = `#${new URLSearchParams([...CELLS, ...changed].map((id) => [id, typed(id)]))}`;
  history.replaceState(null, "", byId("link").href);
  reveal(true, byId("status").dataset.calculated);
}

function fill(given) {
  for (const id of [...CELLS, ...SETTINGS]) {
    byId(id).value = given.get(id) ?? byId(id).defaultValue;
    complain(id, "");
  }
  withdraw();
}

function followLink() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!CELLS.some((id) => given.has(id))) return;
  fill(given);
  calculate();
  byId("counts").scrollIntoView({ block: "nearest" });
}

byId("counts").addEventListener("submit", (event) => {
  event.preventDefault();
  calculate();
});
byId("counts").addEventListener("input", ({ target }) => {
  complain(target.id, "");
  if (!byId("results").hidden) withdraw("A count has changed. Calculate again.");
});
byId("clear").addEventListener("click", () => {
  fill(new Map());
  byId("tp").focus();
});
byId("swap").addEventListener("click", () => {
  CELLS.map(typed).reverse().forEach((text, at) => (byId(CELLS[at]).value = text));
  for (const id of CELLS) complain(id, "");
  if (!byId("results").hidden) calculate();
});
for (const id of SETTINGS) byId(id).addEventListener("input", calculate);
addEventListener("hashchange", followLink);
followLink();
