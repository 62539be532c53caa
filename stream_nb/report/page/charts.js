// The charts. Plotly reads some HTML in its labels, so it is given numbers and fixed words only.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** An element for a chart, which follows its size. */
function chartArea(label, variant = "tall") {
  const element = el(`div.chart.${variant}`, { role: "img", ariaLabel: label });
  new ResizeObserver(() => element.data && element.offsetWidth && Plotly.Plots.resize(element)).observe(element);
  return element;
}

function plot(element, traces, { xaxis, yaxis, ...rest }) {
  const axis = { fixedrange: true, automargin: true, zeroline: false, gridcolor: colour("grid"), linecolor: colour("line") };
  const layout = {
    margin: { l: 4, r: 8, t: 8, b: 4 },
    font: { family: getComputedStyle(element).fontFamily, size: 12, color: colour("muted") },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    dragmode: false,
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("line"), font: { color: colour("text") } },
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ticksuffix: " ", ...yaxis },
    ...rest,
  };
  // An idle stream sends the same figures every second.
  const drawn = JSON.stringify([traces, layout]);
  if (drawn === element.drawn) return;
  element.drawn = drawn;
  Plotly.react(element, JSON.parse(drawn)[0], layout, { displayModeBar: false });
}

const axisTitle = (text) => ({ text, font: { size: 12 }, standoff: 8 });

function plotCurve(element, history, marks) {
  const line = (name, key, style) => ({
    name,
    x: history.labelled,
    y: history[key],
    mode: history.labelled.length > 1 ? "lines" : "markers",
    line: style,
    hovertemplate: "%{y:.1%}",
  });
  const upright = (mark) => ({
    type: "line", yref: "paper", layer: "below", x0: mark.at, x1: mark.at, y0: 0, y1: 1,
    line: { color: colour("bad"), width: 1 },
    opacity: 0.6,
  });
  const flags = (name, chosen, symbol, tone) => ({
    name,
    x: chosen.map((mark) => mark.at),
    y: chosen.map(() => 1.035),
    text: chosen.map((mark) => `${percent(mark.before)} to ${percent(mark.after)}`),
    mode: "markers",
    marker: { symbol, size: 9, color: colour(tone) },
    hoverinfo: "name+text",
    cliponaxis: false,
  });
  const rises = marks.filter(isRise);
  plot(
    element,
    [
      line("No change", "no_change", { color: colour("no-change"), width: 1.25 }),
      line("Majority", "majority", { color: colour("majority"), width: 1.25 }),
      line("Model", "accuracy", { color: colour("accent"), width: 2.5 }),
      flags("Errors rose", rises, "triangle-down", "bad"),
      flags("Errors fell", marks.filter((mark) => !isRise(mark)), "triangle-up", "good"),
    ],
    {
      hovermode: "x unified",
      // Upright lines help to place a few marks, and would bury the curves under many.
      shapes: rises.length <= 12 ? rises.map(upright) : [],
      xaxis: { title: axisTitle("Labelled events"), showgrid: false, range: [0, history.labelled.at(-1)], tickformat: "~s", hoverformat: "," },
      yaxis: { range: [-0.01, 1.06], tickformat: ".0%", dtick: 0.25 },
    },
  );
}

const isRise = (mark) => mark.after > mark.before;

function plotReliability(element, bins) {
  const most = Math.max(...bins.map((bin) => bin.labelled));
  const scale = { range: [-0.02, 1.06], tickformat: ".0%", dtick: 0.25 };
  plot(
    element,
    [
      { x: [0, 1], y: [0, 1], mode: "lines", line: { color: colour("muted"), width: 1, dash: "dot" }, hoverinfo: "skip" },
      {
        x: bins.map((bin) => bin.confidence),
        y: bins.map((bin) => bin.accuracy),
        customdata: bins.map((bin) => bin.labelled),
        mode: "lines+markers",
        line: { color: colour("accent"), width: 1.5 },
        marker: { size: bins.map((bin) => 6 + 16 * Math.sqrt(bin.labelled / most)), opacity: 1, line: { color: colour("card"), width: 1.5 } },
        hovertemplate: "%{x:.1%} sure, %{y:.1%} right<br>%{customdata:,} events<extra></extra>",
      },
    ],
    { xaxis: { ...scale, title: axisTitle("Confidence") }, yaxis: { ...scale, title: axisTitle("Right") } },
  );
}

/** `shares[label][prediction]` as a heat map. `onhover` gets those two indexes. */
function plotConfusion(element, shares, onhover) {
  // Mistakes go on the negative side, by their root so that a few per cent still show.
  const z = shares.map((row, label) => row.map((share, other) => (label === other ? share : -Math.sqrt(share))));
  const colorscale = [[0, colour("bad")], [0.2, colour("bad")], [0.5, colour("page")], [1, colour("accent")]];
  const axis = { showticklabels: false, ticks: "", showgrid: false, constrain: "domain" };
  plot(element, [{ type: "heatmap", z, zmin: -1, zmax: 1, colorscale, showscale: false, hoverinfo: "none" }], {
    margin: { l: 24, r: 0, t: 0, b: 24 },
    xaxis: { ...axis, title: axisTitle("Prediction") },
    yaxis: { ...axis, title: axisTitle("Label"), autorange: "reversed", scaleanchor: "x" },
  });
  element.removeAllListeners("plotly_hover");
  element.on("plotly_hover", ({ points: [point] }) => onhover(point.y, point.x));
}

/** A figure against the time of day. A null leaves a gap. */
function plotOverTime(element, times, values, { share = false }) {
  const trace = {
    x: times, y: values, mode: "lines",
    line: { color: colour("accent"), width: 1.75 },
    hovertemplate: `%{x|%H:%M:%S}  <b>%{y:${share ? ".1%" : ",.0f"}}</b><extra></extra>`,
  };
  const top = share ? 1 : Math.max(4, ...values);
  plot(element, [trace], {
    margin: { l: 44, r: 8, t: 6, b: 20 },
    xaxis: { type: "date", range: [times[0], times.at(-1)], showgrid: false, automargin: false, nticks: 4, tickformat: "%H:%M:%S", tickangle: 0 },
    yaxis: { range: [-0.04 * top, 1.12 * top], automargin: false, nticks: 4, tickformat: share ? ".0%" : "~s", zeroline: true, zerolinecolor: colour("line") },
  });
}
