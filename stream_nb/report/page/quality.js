// Panels on the model as a whole. Each has an `element` and `update(stats)`.

function warningsPanel() {
  const element = el("ul.warnings", { id: "warnings", ariaLabel: "Warnings" });
  return { element, update: (stats) => fill(element, stats.warnings.map((text) => el("li", text))) };
}

function tilesPanel(tiles) {
  const element = el("div.tiles");
  return { element, update: (stats) => fill(element, tiles(stats)) };
}

const tile = (title, value, detail, tone = "plain") =>
  el(`div.tile.${tone}`, { role: "group", ariaLabel: title }, el("h2", title), el("strong", value), el("span", detail));

function accuracyTile(title, metrics) {
  if (!metrics.labelled) return tile(title, DASH, "needs labels");
  const best = Math.max(metrics.baselines.majority, metrics.baselines.no_change);
  const beaten = metrics.accuracy <= best && metrics.accuracy < 1;
  return tile(title, percent(metrics.accuracy), `best baseline ${percent(best)}`, beaten ? "bad" : "plain");
}

const eventsTile = (stats) => tile("Events", compact(stats.events), `${count(stats.rejected)} rejected`);

function labelsTile(stats, age = null) {
  const share = stats.coverage.share == null ? "none scored" : `${percent(stats.coverage.share, 0)} of events`;
  return tile("Labelled", compact(stats.labelled), age == null ? share : `latest ${ago(age)}`);
}

function driftTile({ drift: { errors, predictions } }) {
  const [rise, shift] = [errors.marks.findLast(isRise), predictions.marks.at(-1)];
  if (errors.drifting) return tile("Drift", "Errors up", `by label ${compact(rise.at)}`, "bad");
  if (predictions.drifting) return tile("Drift", "Mix shifted", `by event ${compact(shift.at)}`, "warn");
  const last = rise ? `last by label ${compact(rise.at)}` : shift ? `last by event ${compact(shift.at)}` : "none so far";
  return tile("Drift", "Steady", last);
}

/** The sets of labelled events that figures are kept for, as [key in the stats, name]. */
const scopes = (stats) =>
  present([
    { key: "metrics", name: "Since the start" },
    stats.recent.labelled < stats.metrics.labelled && { key: "recent", name: `Last ${count(stats.recent.labelled)}` },
    stats.audit?.labelled > 0 && { key: "audit", name: "Audit" },
  ]).map(({ key, name }) => [key, name]);

function curvePanel() {
  return card("curve", "Accuracy beside the baselines", "wide", () => {
    const [chart, caption] = [chartArea("Accuracy and baselines against the number of labels"), note()];
    const key = (kind, text) => el(`span.key.${kind}`, text);
    return {
      controls: [key("model", "Model"), key("majority", "Majority"), key("no-change", "No change"), key("rose", "Errors rose"), key("fell", "Errors fell")],
      body: [chart, caption],
      missing: needsLabels,
      draw({ history, drift }) {
        plotCurve(chart, history, drift.errors.marks);
        const shifts = drift.predictions.marks.slice(-3).map((mark) => count(mark.at));
        fill(
          caption,
          `Each point covers ${plural(history.span, "label")}. Majority answers the commonest label; no change repeats the last.`,
          shifts.length > 0 && ` The mix of predictions last shifted by event ${shifts.join(", ")}.`,
        );
      },
    };
  });
}

const METRIC_ROWS = [
  ["Accuracy", (metrics) => percent(metrics.accuracy, 2)],
  ["Majority baseline", (metrics) => percent(metrics.baselines.majority, 2)],
  ["No-change baseline", (metrics) => percent(metrics.baselines.no_change, 2)],
  ["Balanced accuracy", (metrics) => percent(metrics.balanced_accuracy, 2)],
  ["Macro precision", (metrics) => percent(metrics.precision, 2)],
  ["Macro recall", (metrics) => percent(metrics.recall, 2)],
  ["Macro F1", (metrics) => percent(metrics.f1, 2)],
  ["Answered", (metrics) => percent(metrics.answered, 2)],
  ["Cohen's kappa", (metrics) => decimal(metrics.kappa)],
  ["Kappa, majority", (metrics) => decimal(metrics.kappa_majority)],
  ["Kappa, no change", (metrics) => decimal(metrics.kappa_no_change)],
  ["ROC AUC", (metrics) => decimal(metrics.roc_auc)],
  ["Log loss", (metrics) => decimal(metrics.log_loss)],
  ["Brier score", (metrics) => decimal(metrics.brier_score)],
  ["Calibration error", (metrics) => percent(metrics.calibration_error, 2)],
];

function metricsPanel() {
  return card("metrics", "Metrics", "narrow", () => {
    const body = el("div.scroll.whole.dense");
    return {
      body,
      missing: needsLabels,
      draw(stats) {
        const columns = scopes(stats);
        const rows = METRIC_ROWS.map(([name, figure]) => [name, ...columns.map(([key]) => figure(stats[key]))]);
        fill(body, table(["", ...columns.map(([, name]) => name)], rows.filter((row) => row[1] !== DASH)));
      },
    };
  });
}

function reliabilityPanel() {
  return card("reliability", "Reliability", "narrow", () => {
    const chart = chartArea("How often the model is right against how sure it is", "medium");
    return {
      body: [chart, note("Below the dotted line the model is too sure. Larger dots hold more events.")],
      missing: (stats) => needsLabels(stats) ?? (stats.reliability.length ? null : "This needs labels of two classes."),
      draw: (stats) => plotReliability(chart, stats.reliability),
    };
  });
}

function modelPanel() {
  return card("model", "Model", "narrow", () => {
    const body = el("div.scroll.whole.dense");
    const MOST_FIELDS = 8;
    return {
      body,
      draw({ model: { settings, lessons, fields, memory }, labels }) {
        const kinds = Object.entries(fields);
        const late = ["matched", "corrected", "unmatched", "expired"].filter((kind) => labels[kind]);
        const rows = [
          ["Kind", settings.model],
          ["Lessons", count(lessons)],
          ["Features", count(memory.features)],
          ["Memory", bar(memory.full, `${bytes(memory.bytes)} of ${bytes(memory.max_bytes)}`)],
          ["Features dropped", count(memory.dropped)],
          ...late.map((kind) => [`Late labels ${kind}`, count(labels[kind])]),
          ...(labels.waiting ? [["Events kept for a label", count(labels.waiting)]] : []),
          ...kinds.slice(0, MOST_FIELDS).map(([name, kind]) => [["Field ", el("code", named(name))], kind]),
        ];
        fill(body, table(null, rows), kinds.length > MOST_FIELDS && note(`And ${plural(kinds.length - MOST_FIELDS, "more field")}.`));
      },
    };
  });
}
