// The box that works out Bayes' rule for a typed event.

const TYPING_MS = 250;
const CLASSES_WORKED = 4;
const FEATURES_WORKED = 10;

/** Where plain text goes: the text field that holds most telling features. */
function mainTextField({ model, telling_features }) {
  const telling = Object.values(telling_features).flat();
  const score = (name) => telling.filter(({ field }) => field === name).length;
  const names = Object.keys(model.fields).filter((name) => model.fields[name] === "text");
  return names.sort((one, other) => score(other) - score(one))[0] ?? "text";
}

function exampleEvent(fields) {
  const entries = Object.entries(fields).slice(0, 4).map(([name, kind]) => `${JSON.stringify(name)}: ${kind === "number" ? 1 : '"…"'}`);
  return `{${entries.join(", ") || '"text": "…"'}}`;
}

function explainPanel() {
  return card("explain", "Explain an event", "full", () => {
    let stats, timer;
    let asked = 0;
    const box = el("textarea", { rows: 2, ariaLabel: "Event to explain", spellcheck: false });
    const [words, working] = [el("div.words"), el("div.working")];

    async function explain() {
      clearTimeout(timer);
      const [turn, typed] = [++asked, box.value.trim()];
      const body = typed.startsWith("{") ? typed : JSON.stringify({ [mainTextField(stats)]: typed });
      const [left, right] = typed ? await workOut(body) : [];
      if (turn !== asked) return;
      fill(words, left);
      fill(working, right);
    }

    box.oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(explain, TYPING_MS);
    };
    const again = el("button.primary", { type: "button", onclick: explain }, "Explain");
    return {
      body: el("div.explanation", el("div.asking", el("div.entry", box, again), words), working),
      draw(latest) {
        stats = latest;
        box.placeholder = `Type some text, or an event such as ${exampleEvent(stats.model.fields)}`;
      },
    };
  });
}

async function workOut(body) {
  const problem = (text) => [el("p.problem", { role: "alert" }, text)];
  let event;
  try {
    event = JSON.parse(body);
  } catch (error) {
    return problem(`Text that starts with { is read as JSON. ${error.message}`);
  }
  return request("explain", body).then((explanation) => workedExample(event, explanation), (error) => problem(causeOf(error)));
}

/** Two columns: the answer with the event in colour, and the working. */
function workedExample(event, explanation) {
  // Names such as "10" and "2" lose the server's order, so a tie must be settled again.
  const isPredicted = (name) => Number(name === explanation.prediction);
  const classes = Object.entries(explanation.classes).sort(
    ([one, first], [other, second]) => second.posterior - first.posterior || isPredicted(other) - isPredicted(one),
  );
  if (classes.length < 2) return [note("The model needs lessons of two classes before it can weigh an event.")];
  const [[leader, { posterior }], [rival]] = classes;
  const evidenceOf = ({ log_likelihood: logs }) => (logs[leader] ?? -Infinity) - (logs[rival] ?? -Infinity) || 0;
  const features = explanation.features.map((feature) => ({ ...feature, evidence: evidenceOf(feature) }));
  const legend = note(
    el("span.chip.for.sample", "for ", named(leader)), " ",
    el("span.chip.against.sample", "for ", named(rival)), " ",
    el("span.unseen", "never seen, so skipped"),
  );
  return [
    [
      el("p.verdict", el("strong", named(leader)), ` with probability ${percent(posterior, 2)}`),
      explanation.prediction !== leader &&
        note("That is under its threshold, so ", explanation.prediction === null ? "there is no prediction" : ["the prediction is ", named(explanation.prediction)], "."),
      colouredEvent(event, features, explanation.unseen),
      legend,
      bayesRule(classes, explanation),
    ],
    evidenceTable(features, explanation, evidenceOf, [leader, rival]),
  ];
}

function bayesRule(classes, { log_evidence: logEvidence, model }) {
  const rows = classes.slice(0, CLASSES_WORKED).map(([name, row]) => [
    named(name),
    fromLog(row.log_prior),
    fromLog(row.log_likelihood),
    fromLog(row.log_joint),
    logEvidence === null ? DASH : fromLog(row.log_joint === null ? null : row.log_likelihood - logEvidence),
    bar(row.posterior, percent(row.posterior, 2)),
  ]);
  const others = classes.slice(CLASSES_WORKED);
  if (others.length) {
    const share = others.reduce((sum, [, row]) => sum + row.posterior, 0);
    rows.push([el("span.note", plural(others.length, "other")), "", "", "", "", bar(share, percent(share, 2))]);
  }
  return [
    el("div.scroll.whole.dense.bayes", table(["Class", "Prior", "Likelihood", "Joint", "Standardized", "Posterior"], rows)),
    note(
      `Joint = prior × likelihood. The joints sum to the evidence, P(x) = ${fromLog(logEvidence)}. `,
      "Standardized = likelihood ÷ P(x), and posterior = prior × standardized.",
      model === "auto" && " This model weighs priors and features, so likelihoods are relative.",
    ),
  ];
}

function evidenceTable(features, { rest, absent }, evidenceOf, names) {
  const shown = features.slice(0, FEATURES_WORKED);
  const others = features.slice(FEATURES_WORKED);
  const withField = new Set(features.map(({ field }) => field)).size > 1;
  const behind = (feature, name) =>
    feature.mean ? `mean ${+feature.mean[name].toPrecision(3)}` : `${count(feature.count[name])} of ${compact(feature.total[name])}`;
  const lines = present([
    shown.map((feature) => ({
      title: [withField && el("small", named(feature.field), " "), named(feature.feature), el("small", ` ${feature.kind}`)],
      counts: names.map((name) => behind(feature, name)),
      evidence: feature.evidence,
    })),
    others.length + (rest?.features ?? 0) > 0 && {
      title: el("span.note", plural(others.length + (rest?.features ?? 0), "weaker feature")),
      evidence: others.reduce((sum, { evidence }) => sum + evidence, rest ? evidenceOf(rest) : 0) || 0,
    },
    absent && { title: el("span.note", "Words that are absent"), evidence: evidenceOf(absent) },
  ]);
  if (!lines.length) return note("The model knows nothing in this event, so the priors decide.");
  const widest = Math.max(1, ...lines.map(({ evidence }) => Math.abs(evidence)).filter(Number.isFinite));
  const rows = lines.map(({ title, counts = ["", ""], evidence }) => [
    title,
    ...counts,
    el(`span.bar.${evidence < 0 ? "against" : "for"}`, { vars: { share: Math.min(1, Math.abs(evidence) / widest) } }, odds(evidence)),
  ]);
  return el("div.scroll.whole.dense", table(["Strongest features", ...names.map((name) => ["In ", named(name)]), "Odds"], rows));
}
