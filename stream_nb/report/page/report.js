// The report: every panel, drawn once from the figures in the page.

const reportStats = JSON.parse(document.getElementById("stats").textContent);

mount(document.querySelector("main"), [
  warningsPanel(),
  tilesPanel((stats) => [
    accuracyTile("Accuracy", stats.metrics),
    accuracyTile("Recent accuracy", stats.recent),
    tile("Macro F1", percent(stats.metrics.f1), plural(Object.keys(stats.class_counts).length, "class", "classes")),
    eventsTile(stats),
    labelsTile(stats),
    driftTile(stats),
  ]),
  curvePanel(),
  metricsPanel(),
  confusionPanel(),
  thresholdsPanel(),
  classesPanel(),
  featuresPanel("narrow"),
  reliabilityPanel(),
  modelPanel(),
])(reportStats);
