// Draws every <figure class="chart"> from the portal.views.charts.Chart that it holds.

const COLOUR_COUNT = 12;
const getCssVariable = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const truncate = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

/** Returns a formatter for the axis's Python format string. Tick labels omit trailing zeros. */
function makeFormatter({ pattern }, tick = false) {
  const [, digits, type, unit] = pattern.match(/\.(\d)([f%])\}(.*)/);
  const format = new Intl.NumberFormat("en", {
    style: type === "%" ? "percent" : "decimal",
    ...(tick ? { maximumSignificantDigits: 6 } : { minimumFractionDigits: digits, maximumFractionDigits: digits }),
  });
  return (value) => (typeof value === "string" ? value : format.format(value) + unit);
}

function makeScale(axis, options = {}) {
  return {
    type: axis.log ? "logarithmic" : "linear",
    beginAtZero: !axis.log,
    title: { display: true, text: axis.label },
    ticks: { callback: makeFormatter(axis, true), maxTicksLimit: 9, autoSkipPadding: 12, maxRotation: 0 },
    ...options,
  };
}

function makeDataset(spec, line, index) {
  const getColour = (other, i) => (other.colour ?? i) % COLOUR_COUNT;
  const colour = getCssVariable(line.guide ? "--pico-muted-color" : `--c${getColour(line, index)}`);
  const taken = spec.lines.slice(0, index).some((other, i) => getColour(other, i) === getColour(line, index));
  const radius = spec.kind === "scatter" ? 6 : line.x.length > 30 ? 0 : 3;
  return {
    label: line.label,
    data: line.x.map((x, i) => (spec.kind === "ranking" ? { x: line.y[i], y: `${index}` } : { x, y: line.y[i] })),
    yAxisID: line.right ? "right" : "y",
    backgroundColor: colour,
    borderColor: colour,
    borderWidth: spec.kind === "line" || line.guide ? 2 : 0,
    borderDash: line.guide || taken ? [6, 4] : [],
    borderRadius: 3,
    maxBarThickness: spec.kind === "ranking" ? 22 : 60,
    pointStyle: taken ? "rectRot" : "circle",
    pointRadius: line.guide ? 0 : radius,
    pointHoverRadius: line.guide ? 0 : radius + 3,
    showLine: spec.kind === "line" || line.guide,
    stepped: line.guide && spec.kind === "scatter",
    grouped: spec.kind !== "ranking",
    spanGaps: typeof line.x[0] !== "string",
    clip: false,
  };
}

function makeScales(spec) {
  const makeCategoryScale = (axis) => ({ type: "category", grid: { display: false }, title: { display: true, text: axis.label } });
  if (spec.kind === "ranking") {
    const suggestedMax = Math.max(...spec.lines.map((line) => line.interval?.[1] ?? 0));
    const callback = (i) => truncate(spec.lines[i].label, innerWidth < 600 ? 16 : 32);
    return { x: makeScale(spec.y, { suggestedMax }), y: { ...makeCategoryScale(spec.x), title: {}, ticks: { callback, autoSkip: false } } };
  }
  const isCategorical = spec.lines.some((line) => typeof line.x[0] === "string");
  return {
    x: isCategorical ? { ...makeCategoryScale(spec.x), offset: true, ticks: { maxRotation: 0, autoSkipPadding: 16 } } : makeScale(spec.x, spec.kind === "scatter" ? { grace: "5%" } : {}),
    y: makeScale(spec.y, { grace: "5%" }),
    ...(spec.right && { right: makeScale(spec.right, { position: "right", grid: { display: false } }) }),
  };
}

/** Labels each scatter point, on its right or else its left, where the label overlaps nothing. */
function labelPoints(chart, spec) {
  const { ctx, chartArea } = chart;
  const points = spec.lines.flatMap(({ label, guide }, i) => (guide ? [] : [[label, chart.getDatasetMeta(i).data[0]]]));
  const taken = points.map(([, { x, y }]) => ({ left: x - 6, right: x + 6, y }));
  const isFree = ({ left, right, y }) => taken.every((box) => right < box.left || left > box.right || Math.abs(y - box.y) > 11);
  ctx.save();
  Object.assign(ctx, { font: `11px ${Chart.defaults.font.family}`, fillStyle: getCssVariable("--ink"), textBaseline: "middle" });
  for (const [label, { x, y }] of points) {
    const name = truncate(label, 22);
    const { width } = ctx.measureText(name);
    const boxes = [x + 9, x - 9 - width].flatMap((left) => [-8, 8].map((dy) => ({ left, right: left + width, y: y + dy })));
    const box = boxes.find((candidate) => candidate.left > chartArea.left && candidate.right < chart.width && isFree(candidate));
    if (!box) continue;
    taken.push(box);
    ctx.fillText(name, box.left, box.y);
  }
  ctx.restore();
}

/** A Chart.js plugin that draws error bars, vertical marker lines and point labels. */
const makeAnnotationPlugin = (spec) => ({
  id: "annotations",
  afterDatasetsDraw(chart) {
    const { ctx, chartArea, scales: { x } } = chart;
    const stroke = (colour, dash, ...segments) => {
      ctx.save();
      ctx.strokeStyle = getCssVariable(colour);
      ctx.lineWidth = 1.25;
      ctx.setLineDash(dash);
      ctx.stroke(new Path2D(segments.join(" ")));
      ctx.restore();
    };
    if (spec.kind === "scatter") labelPoints(chart, spec);
    for (const mark of spec.marks) {
      stroke("--pico-muted-color", [2, 4], `M${x.getPixelForValue(mark)} ${chartArea.top} V${chartArea.bottom}`);
    }
    spec.lines.forEach(({ interval }, index) => {
      if (!interval) return;
      const { y } = chart.getDatasetMeta(index).data[0];
      const [low, high] = interval.map((value) => x.getPixelForValue(value));
      stroke("--pico-contrast", [], `M${low} ${y} H${high}`, `M${low} ${y - 5} v10`, `M${high} ${y - 5} v10`);
    });
  },
});

function makeTooltip(spec) {
  const label = ({ datasetIndex, dataIndex }) => {
    const line = spec.lines[datasetIndex];
    const format = makeFormatter(line.right ? spec.right : spec.y);
    const interval = line.interval ? ` (${line.interval.map(format).join(" to ")})` : "";
    return `${line.label}: ${format(line.y[dataIndex])}${interval}`;
  };
  const title = ([item]) => item && makeFormatter(spec.x)(spec.lines[item.datasetIndex].x[item.dataIndex]);
  return { callbacks: { label, title }, filter: (item) => !spec.lines[item.datasetIndex].guide };
}

function draw(figure) {
  const spec = JSON.parse(figure.querySelector("script").textContent);
  const canvas = figure.querySelector("canvas");
  const ranking = spec.kind === "ranking";
  const isSingleAgent = spec.lines[0].colour !== null && spec.lines[0].label !== spec.y.label; // The line is one agent's.
  if (ranking) canvas.parentElement.style.minHeight = `${spec.lines.length * 26 + 64}px`;
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, {
    type: ranking ? "bar" : spec.kind,
    data: { datasets: spec.lines.map((line, index) => makeDataset(spec, line, index)) },
    plugins: [makeAnnotationPlugin(spec)],
    options: {
      animation: false,
      maintainAspectRatio: false,
      indexAxis: ranking ? "y" : "x",
      interaction: { mode: "nearest", intersect: false, axis: { ranking: "y", scatter: "xy" }[spec.kind] ?? "x" },
      scales: makeScales(spec),
      plugins: {
        tooltip: makeTooltip(spec),
        legend: {
          display: !ranking && spec.kind !== "scatter" && (spec.lines.length > 1 || isSingleAgent),
          position: "bottom",
          labels: { usePointStyle: true, boxHeight: 7 },
        },
      },
    },
  });
}

function drawAll() {
  Chart.defaults.color = getCssVariable("--pico-muted-color");
  Chart.defaults.borderColor = getCssVariable("--line");
  Chart.defaults.font.family = getCssVariable("--pico-font-family");
  document.querySelectorAll("figure.chart").forEach(draw);
}

drawAll();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
document.addEventListener("htmx:afterSettle", ({ target }) => target.querySelectorAll("figure.chart").forEach(draw));
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => target.matches?.("canvas") && Chart.getChart(target)?.destroy());
