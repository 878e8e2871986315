// Histograms and timelines, drawn by uPlot.

const CHART_HEIGHT = 230;
const HINT = "Point at the chart for values";

const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim() || "#888888";
const font = (scale = 1) => `${12 * scale}px ${getComputedStyle(document.body).fontFamily}`;

// Undoes report/chart.cc's packing: "" repeats the last value, and "x" is a gap.
function unpack(text, unit = 1) {
  let last = null;
  return text.split(",").map((item) => {
    if (item !== "") last = item === "x" ? null : Number(item) * unit;
    return last;
  });
}

// For the legend, which shows what is under the pointer.
const reading = (unit) => (_, value) => (typeof value === "number" ? format(unit, value) : "");

function axis(more) {
  const line = { stroke: colour("line"), width: 1 };
  return { stroke: colour("soft"), font: font(), grid: line, ticks: line, ...more };
}

const POWERS_OF_TWO = Array.from({ length: 56 }, (_, power) => 2 ** power);

function amountAxis(unit, more) {
  return axis({
    values: (_, ticks) => ticks.map((tick) => format(unit, tick)),
    ...(unit === "bytes" && { incrs: POWERS_OF_TWO }),
    ...more,
  });
}

function drawTriangle({ ctx, bbox }, x, row, fill) {
  const size = 5 * uPlot.pxRatio;
  const bottom = bbox.top + bbox.height - 2 * size * row;
  ctx.fillStyle = fill;
  ctx.beginPath();
  ctx.moveTo(x - size, bottom);
  ctx.lineTo(x + size, bottom);
  ctx.lineTo(x, bottom - 1.8 * size);
  ctx.fill();
}

// Upright lines, with each label on a row of its own. Those to the right are lower, so that no
// line crosses a label to its left.
function drawMarks(plot, chart) {
  const { ctx, bbox } = plot;
  const ratio = uPlot.pxRatio;
  ctx.save();
  ctx.font = `600 ${font(ratio)}`;
  ctx.textBaseline = "top";
  const marks = [...chart.marks].sort((a, b) => a.value - b.value).map((mark, row) => ({
    ...mark,
    x: plot.valToPos(mark.value, "x", true),
    top: bbox.top + row * 16 * ratio,
  }));
  for (const mark of marks) {
    ctx.fillStyle = colour(mark.colour);
    ctx.fillRect(mark.x - ratio, mark.top, 2 * ratio, bbox.top + bbox.height - mark.top);
  }
  for (const mark of marks) {
    const label = `${mark.label} ${format(chart.unit, mark.value)}`;
    const width = ctx.measureText(label).width;
    const fits = mark.x + width + 6 * ratio < bbox.left + bbox.width;
    const left = fits ? mark.x + 6 * ratio : mark.x - width - 6 * ratio;
    ctx.fillStyle = colour("card");
    ctx.fillRect(left - ratio, mark.top, width + 2 * ratio, 14 * ratio);
    ctx.textAlign = "left";
    ctx.fillStyle = colour(mark.colour);
    ctx.fillText(label, left, mark.top + ratio);
  }
  ctx.restore();
}

function histogram(chart) {
  const weights = unpack(chart.weights);
  const total = weights.reduce((sum, weight) => sum + weight, 0) || 1;
  const shares = weights.map((weight) => weight / total);
  const edges = report.buckets[chart.unit].slice(chart.first, chart.first + weights.length + 1);
  // Buckets widen to the right, so it is a bar's area that stands for its share.
  const heights = shares.map((share, i) => share / (edges[i + 1] - edges[i]) || 0);
  const tallest = Math.max(...heights) || 1;
  const end = 1.38 * Math.max(...edges, ...chart.marks.map((mark) => mark.value));
  const headroom = 1.1 + 0.13 * Math.min(chart.marks.length, 5);
  const options = {
    scales: {
      x: { time: false, range: [0, end] },
      y: { range: [0, headroom] },
    },
    axes: [amountAxis(chart.unit, { space: 70, size: 32 }), { show: false }],
    padding: [6, 16, 0, 12],
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    series: [
      { label: " ", value: (_, x) => (x === null ? HINT : `From ${format(chart.unit, x)}`) },
      {
        label: "share of recent usage",
        value: (plot, _, series, i) => reading("share")(plot, shares[i - 1]),
        stroke: colour("usage"),
        fill: `${colour("usage")}88`,
        paths: uPlot.paths.stepped({ align: 1 }),
        points: { show: false },
      },
    ],
    hooks: { draw: [(plot) => drawMarks(plot, chart)] },
  };
  const bars = [0, ...heights.map((height) => height / tallest), 0];
  return [options, [[0, ...edges], bars.slice(0, edges.length + 1)]];
}

function timeTicks(_, ticks) {
  const day = { timeZone: "UTC", month: "short", day: "numeric" };
  return ticks.map((time) =>
    time % 86400 ? formatTime(time).slice(11, 16) : new Date(time * 1000).toLocaleDateString("en", day),
  );
}

function timeline(chart) {
  const lines = chart.lines.map((line) => unpack(line.values, chart.scale));
  const times = lines[0].map((_, i) => chart.start + i * chart.step);
  const drawOverruns = (plot) => {
    for (let line = 1; line < lines.length; line++) {
      if (!chart.marksOverruns || !plot.series[line + 1].show) continue;
      let free = -Infinity; // where the next fits
      times.forEach((time, i) => {
        const shown = time >= plot.scales.x.min && time <= plot.scales.x.max;
        if (!shown || lines[line][i] === null || lines[0][i] <= lines[line][i]) return;
        const x = plot.valToPos(time, "x", true);
        if (x < free) return;
        free = x + 14 * uPlot.pxRatio;
        drawTriangle(plot, x, line - 1, colour(chart.lines[line].colour));
      });
    }
  };
  const options = {
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    scales: { y: { range: (_, low, high) => [0, (high || 1) * 1.08] } },
    axes: [axis({ space: 70, size: 32, values: timeTicks }), amountAxis(chart.unit, { size: 62 })],
    cursor: { y: false, sync: { key: "time" } },
    series: [
      { label: " ", value: (_, time) => (time === null ? HINT : formatTime(time)) },
      ...chart.lines.map((line, i) => ({
        label: line.label,
        value: reading(chart.unit),
        stroke: colour(line.colour),
        points: { show: times.length < 3 },
        // The second policy is dashed, so that the first shows where they agree.
        ...(i === 0
          ? { width: 1, fill: `${colour(line.colour)}55` }
          : { width: 2, dash: i === 3 ? [8, 3] : [], paths: uPlot.paths.stepped({ align: 1 }) }),
      })),
    ],
    hooks: { draw: [drawOverruns] },
  };
  return [options, [times, ...lines]];
}

// Draws into `holder`, which is in the document, and follows its width. Returns what undoes that.
function drawChart(chart, holder) {
  const [options, data] = { histogram, timeline }[chart.kind](chart);
  const size = () => ({ width: holder.clientWidth, height: CHART_HEIGHT });
  const plot = new uPlot({ ...options, ...size() }, data, holder);
  const resize = () => plot.setSize(size());
  addEventListener("resize", resize);
  return () => {
    removeEventListener("resize", resize);
    plot.destroy();
  };
}
