// The dashboard: the report's panels kept live, with throughput, lag and explanations.

const KEPT_SAMPLES = 900;
const GAP_MS = 30_000;

/** What this page has seen since it was opened. The server keeps no figures by the clock. */
function flowPanel() {
  const samples = [];
  const series = [
    { title: "Events a second", read: (stats) => stats.live.events_per_second },
    { title: "Lag, in records", read: (stats) => stats.live.lag },
    { title: "Recent accuracy", read: (stats) => stats.recent.accuracy, share: true },
  ].map((one) => ({ ...one, chart: chartArea(`${one.title} over time`, "low") }));

  function record(stats) {
    // Plotly shows times as UTC, so shift them to read as local.
    const time = Date.now() - new Date().getTimezoneOffset() * 60_000;
    if (samples.length && time - samples.at(-1).time > GAP_MS) samples.push({ time, values: [] });
    samples.push({ time, values: series.map(({ read }) => read(stats)) });
    samples.splice(0, samples.length - KEPT_SAMPLES);
  }

  return card("flow", "Right now", "narrow", () => ({
    body: series.map(({ title, chart }) => el("div.series", el("h3", title), chart)),
    draw(stats) {
      record(stats);
      const times = samples.map((sample) => sample.time);
      series.forEach(({ chart, ...style }, index) => {
        const values = samples.map((sample) => sample.values[index] ?? null);
        // A pipe has no lag, and accuracy waits for labels.
        chart.parentElement.hidden = values.every((value) => value === null);
        if (!chart.parentElement.hidden) plotOverTime(chart, times, values, style);
      });
    },
  }));
}

function liveTiles(stats) {
  const { events_per_second: rate, lag, role } = stats.live;
  // The other tiles are the state's, so a follower's 0 would read as a stream that has stopped.
  const scope = role === "learner" ? "over the last seconds" : `in this ${role}`;
  return [
    accuracyTile("Recent accuracy", stats.recent),
    tile("Events a second", count(rate), lag == null ? scope : lag ? `${compact(lag)} behind` : "no lag"),
    eventsTile(stats),
    labelsTile(stats, stats.labels.last_label_age),
    tile("Answered", percent(stats.prediction_mix.recent_answered), "of recent events"),
    driftTile(stats),
  ];
}

function headline({ live, class_counts, model }) {
  const classes = plural(Object.keys(class_counts).length, "class", "classes");
  const committed = live.commit_age != null && `last commit ${ago(live.commit_age)}`;
  return present([live.role, `${model.settings.model} model`, classes, committed]).join(" · ");
}

const showPanels = mount(document.querySelector("main"), [
  warningsPanel(),
  tilesPanel(liveTiles),
  curvePanel(),
  flowPanel(),
  explainPanel(),
  confusionPanel(),
  thresholdsPanel(),
  classesPanel(),
  featuresPanel("full"),
  metricsPanel(),
  reliabilityPanel(),
  modelPanel(),
]);

watch((stats) => {
  fill(document.querySelector("h1"), headline(stats));
  showPanels(stats);
});
