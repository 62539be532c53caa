// Panels that go class by class, and stay clear with 2 classes or thousands.

const FEW_CLASSES = 10;
const MOST_CLASSES = 160;

// A class may be called "constructor", so names are looked up in maps and not in objects.
const mapOf = (object) => new Map(Object.entries(object ?? {}));

/** Class names, the most labelled first. */
function bySize(stats, names) {
  const counts = mapOf(stats.class_counts);
  return [...new Set(names)].sort((one, other) => (counts.get(other) ?? 0) - (counts.get(one) ?? 0));
}

/** A search box. narrow() returns the names to show, and a note if some are left out. */
function classFinder(oninput) {
  const element = el("input", { type: "search", placeholder: "Find a class", ariaLabel: "Find a class", oninput });
  function narrow(names) {
    element.hidden = names.length <= FEW_CLASSES;
    const found = names.filter((name) => name.toLowerCase().includes(element.value.trim().toLowerCase()));
    const rest = found.length > MOST_CLASSES && note(`And ${count(found.length - MOST_CLASSES)} more: find them by name.`);
    return [found.slice(0, MOST_CLASSES), found.length ? rest : note("No class has that name.")];
  }
  return { element, narrow };
}

function confusionPanel() {
  return card("confusion", "Confusion matrix", "half", (redraw) => {
    const scope = chooser("Events in the confusion matrix", redraw);
    const [chart, pointed, below] = [chartArea("Confusion matrix as a heat map"), el("p.note.pointed"), el("div.scroll.whole.dense")];
    fill(pointed, "Blue is right and red is wrong. Point at a cell for its classes.");
    return {
      controls: [scope.element],
      body: [chart, pointed, below],
      missing: needsLabels,
      draw(stats) {
        const metrics = stats[scope.offer(scopes(stats))];
        const [confusion, classes] = [mapOf(metrics.confusion), mapOf(metrics.per_class)];
        const names = bySize(stats, classes.keys()).slice(0, MOST_CLASSES);
        const counts = names.map((label) => mapOf(confusion.get(label))).map((row) => names.map((name) => row.get(name) ?? 0));
        const shares = counts.map((row, index) => row.map((events) => events / (classes.get(names[index]).labelled || 1)));
        chart.hidden = pointed.hidden = names.length <= FEW_CLASSES;
        below.classList.toggle("grows", chart.hidden);
        if (chart.hidden) return fill(below, confusionTable(names, counts, shares));
        plotConfusion(chart, shares, (label, other) =>
          fill(pointed, named(names[label]), " → ", named(names[other]), `: ${plural(counts[label][other], "event")}`));
        fill(below, commonestMistakes(confusion), classes.size > names.length && note(`The map has the ${names.length} largest classes.`));
      },
    };
  });
}

function confusionTable(names, counts, shares) {
  const crowded = names.length > 5;
  const cell = (label, other) => {
    const share = shares[label][other];
    const vars = { share: label === other ? share : Math.sqrt(share) };
    const kind = label === other ? "right" : "wrong";
    const events = counts[label][other];
    const title = `${plural(events, "event")}, ${percent(share)} of the label's`;
    const figures = crowded ? events.toLocaleString("en", { notation: "compact" }) : [el("b", compact(events)), el("small", percent(share))];
    return el(`div.cell.${kind}`, { vars, title }, figures);
  };
  const rows = names.map((name, label) => [named(name), ...names.map((_, other) => cell(label, other))]);
  const matrix = table([el("small", "Label ↓", el("br"), "Prediction →"), ...names.map(named)], rows);
  matrix.classList.add("matrix", crowded ? "crowded" : "roomy");
  matrix.style.setProperty("--classes", names.length);
  return matrix;
}

function commonestMistakes(confusion) {
  const mistakes = [...confusion]
    .flatMap(([label, row]) => Object.entries(row).map(([other, events]) => ({ label, other, events })))
    .filter(({ label, other }) => label !== other)
    .sort((one, other) => other.events - one.events);
  const rows = mistakes.slice(0, 3).map(({ label, other, events }) => [[named(label), " → ", named(other)], count(events)]);
  return rows.length > 0 && table(["Commonest mistakes: label → prediction", "Events"], rows);
}

function thresholdsPanel() {
  return card("thresholds", "Thresholds", "half", (redraw) => {
    const [subject, scope] = [chooser("Class to set a threshold for", redraw), chooser("Events in the threshold table", redraw)];
    const [body, caption] = [el("div.scroll.whole.dense"), note()];
    return {
      controls: [subject.element, scope.element],
      body: [body, caption],
      missing: (stats) => needsLabels(stats) ?? (stats.thresholds.overall.length ? null : "This needs labels of two classes."),
      draw(stats) {
        const audited = scope.offer(scopes(stats).filter(([key]) => key !== "recent")) === "audit";
        const thresholds = audited ? stats.audit.thresholds : stats.thresholds;
        const classes = mapOf(thresholds.per_class);
        // Of two classes it is the rarer that people flag. No class has an empty name.
        const rarer = classes.size === 2 ? bySize(stats, classes.keys())[1] : "";
        const name = subject.offer([["", "All classes"], ...[...classes.keys()].sort().map((name) => [name, name])], rarer);
        fill(body, name ? classThresholds(classes.get(name)) : overallThresholds(thresholds.overall));
        fill(caption, "Set one with ", el("code", "--threshold ", name && [named(name), "="], "P"), ".",
          name && " A badge marks the lowest that flags at most so many of the other events.");
      },
    };
  });
}

const thresholdText = (row) => (row.threshold ? String(row.threshold) : "none");

const overallThresholds = (rows) =>
  table(
    ["Threshold", "Answered", "Right when answered", "Wrong"],
    rows.map((row) => [thresholdText(row), bar(row.answered), percent(row.accuracy, 2), count(row.wrong)]),
  );

const classThresholds = (rows) =>
  table(
    ["Threshold", "Precision", "Recall", "False positives", "Rate"],
    rows
      // With two classes a threshold of a half is the same as none.
      .filter((row, index) => row.threshold !== 0.5 || row.at_most_one_in || row.precision !== rows[index - 1].precision)
      .map((row) => [
        [thresholdText(row), row.at_most_one_in && el("span.badge", `1 in ${count(row.at_most_one_in)}`)],
        percent(row.precision, 2),
        bar(row.recall),
        count(row.false_positives),
        percent(row.false_positive_rate, 3),
      ]),
  );

function classesPanel() {
  return card("classes", "Classes", "full", (redraw) => {
    const [finder, order, scope] = [classFinder(redraw), chooser("Order of classes", redraw), chooser("Events in the class table", redraw)];
    const body = el("div.scroll");
    return {
      controls: [finder.element, order.element, scope.element],
      body: [body, note("Predicted is the class's share of all events, and lately of the last 1,000. Got a label is how many of those predictions were checked: if it differs much between classes, the metrics are biased.")],
      missing: (stats) => (stats.metrics.labelled || stats.prediction_mix.answered ? null : "No event has a prediction yet."),
      draw(stats) {
        const classes = mapOf(stats[scope.offer(scopes(stats))].per_class);
        const [mix, coverage] = [mapOf(stats.prediction_mix.per_class), mapOf(stats.coverage.per_class)];
        const all = bySize(stats, [...classes.keys(), ...mix.keys()]);
        const orders = all.length > FEW_CLASSES ? [["weakest", "Weakest first"], ["largest", "Largest first"]] : [];
        const f1 = (name) => classes.get(name)?.f1 ?? 1;
        if (order.offer(orders) === "weakest") all.sort((one, other) => f1(one) - f1(other));
        const [names, rest] = finder.narrow(all);
        const rows = names.map((name) => {
          const [scores, predicted] = [classes.get(name) ?? {}, mix.get(name) ?? { share: 0, recent: 0 }];
          return [
            named(name), count(scores.labelled ?? 0), percent(scores.precision), percent(scores.recall), bar(scores.f1),
            percent(predicted.share), percent(predicted.recent), percent(coverage.get(name)?.share),
          ];
        });
        fill(body, table(["Class", "Labelled", "Precision", "Recall", "F1", "Predicted", "Lately", "Got a label"], rows), rest);
      },
    };
  });
}

function featuresPanel(width) {
  return card("features", "Telling features", width, (redraw) => {
    const [finder, body] = [classFinder(redraw), el("div.scroll")];
    const learned = (stats) => Object.values(stats.telling_features).flat();
    return {
      controls: [finder.element],
      body,
      missing: (stats) => (learned(stats).length ? null : "Nothing tells the classes apart yet."),
      draw(stats) {
        const features = mapOf(stats.telling_features);
        const withField = new Set(learned(stats).map((row) => row.field)).size > 1;
        const strongest = learned(stats).reduce((most, row) => Math.max(most, row.strength), 0);
        const chip = ({ field, feature, strength }) =>
          el("span.chip.for", { vars: { share: (strength / strongest).toFixed(2) }, title: `Strength ${decimal(strength, 2)}` },
            withField && el("small", named(field)), el("bdi", feature));
        const [names, rest] = finder.narrow(bySize(stats, features.keys()));
        fill(body, el("dl.features", names.map((name) => el("div", el("dt", named(name)), el("dd", features.get(name).map(chip))))), rest);
      },
    };
  });
}
