// The g slider: the line of equal quality, the ring on the best rule and the table's order follow it.
(() => {
  const NAMED_RULES = 5;
  const { rules, trees, reach, steps, start } = JSON.parse(byId("rules-data").textContent);
  const [slider, table] = ["g-slider", "rule-table"].map(byId);
  const figure = document.querySelector("[data-chart=rules]");
  const [plot, line, ring] = [".plot", ".lines .line", ".mark"].map((part) => figure.querySelector(part));
  const side = figure.querySelector(".lines").viewBox.baseVal.width;
  const body = table.querySelector("tbody");

  // From 0 to 1 across the chart, and up it.
  const placeOf = (cells) => ["x", "y"].map((axis) => evaluate(trees[axis], cells) / reach[axis]);

  function put(element, [across, up], prefix = "") {
    element.setAttribute(`${prefix}x`, `${100 * across}%`);
    element.setAttribute(`${prefix}y`, `${100 * (1 - up)}%`);
  }

  rules.forEach((rule, index) => {
    rule.row = body.rows[index];
    rule.place = placeOf(rule);
    rule.label = plot.appendChild(document.createElementNS(plot.namespaceURI, "text"));
    rule.label.textContent = `R${index + 1}`;
    const leftwards = rule.place[0] > 0.85;
    const looks = { class: "name", dx: leftwards ? -12 : 12, dy: 12, "text-anchor": leftwards ? "end" : "start" };
    for (const [name, value] of Object.entries(looks)) rule.label.setAttribute(name, value);
    put(rule.label, rule.place);
  });

  // Every line of equal quality starts where a rule would cover no positive and minus g negatives.
  function drawLine(best, g) {
    const [pivot] = placeOf({ tp: 0, fn: 1, fp: -g, tn: best.fp + best.tn + g });
    const slope = best.place[1] / (best.place[0] - pivot);
    const end = Math.min(1, pivot + 1 / slope);
    const point = (across) => `${side * across} ${side * (1 - slope * (across - pivot))}`;
    line.setAttribute("d", `M${point(0)}L${point(end)}`);
  }

  function nameLeaders(ranked) {
    const taken = [];
    ranked.forEach(({ label }, rank) => {
      const box = label.getBBox();
      const clashes = taken.some((other) => Math.abs(other.x - box.x) < box.width && Math.abs(other.y - box.y) < box.height);
      const named = rank < NAMED_RULES && !clashes;
      label.setAttribute("visibility", named ? "visible" : "hidden");
      if (named) taken.push(box);
    });
  }

  function show() {
    const g = steps[slider.value];
    for (const rule of rules) rule.quality = evaluate(trees.quality, { ...rule, g });
    const ranked = [...rules].sort((a, b) => b.quality - a.quality);
    for (const rule of ranked) rule.row.querySelector(".strong").textContent = written(rule.quality);
    body.append(...ranked.map((rule) => rule.row));
    drawLine(ranked[0], g);
    put(ring, ranked[0].place, "c");
    nameLeaders(ranked);
    const words = `g = ${+g.toPrecision(6)}`;
    byId("g-value").textContent = figure.querySelector(".legend small").textContent = words;
    table.querySelector("h3").textContent = `Ranked at ${words}`;
    slider.setAttribute("aria-valuetext", words);
  }

  slider.max = steps.length - 1;
  slider.value = start;
  slider.addEventListener("input", show);
  byId("g-bar").hidden = byId("g-note").hidden = false;
  show();
})();
