// Lays out the sections that report/page.h describes.

const paragraph = (className, text) => (text ? styled("p", className, text) : null);
const grid = (className, cards) => (cards.length ? styled("div", `grid ${className}`, cards) : null);

function renderFigure({ label, unit, value, caption, tone }) {
  const figure = styled("div", `figure ${tone}`, format(unit, value));
  return styled("div", "card", styled("div", "label", label), figure, paragraph("soft", caption));
}

function renderComparison({ title, unit, bars }) {
  const longest = Math.max(...bars.map((bar) => bar.value)) || 1;
  const cells = bars.flatMap(({ label, value, colour }) => {
    const bar = styled("div", "bar");
    bar.style.width = `${(100 * value) / longest}%`;
    bar.style.background = `var(--${colour})`;
    return [element("span", {}, label), bar, styled("span", "number", format(unit, value))];
  });
  return styled("div", "card", styled("div", "label", title), styled("div", "bars", cells));
}

function openDetail({ title, subtitle, panels }) {
  const pending = [];
  const renderChart = (chart) => {
    const holder = element("div");
    if (chart.drawing) pending.push(() => drawChart(chart.drawing, holder));
    const steps = styled("ul", "steps", chart.notes.map((note) => element("li", {}, note)));
    return styled("div", "card", element("h4", {}, chart.title), holder, steps);
  };
  const renderPanel = (panel) =>
    element(
      "section",
      {},
      element("h3", {}, panel.title),
      paragraph("soft", panel.text),
      grid("charts", panel.charts.map(renderChart)),
    );
  const close = element("button", { className: "control", onclick: () => dialog.close() }, "Close");
  const heading = styled("div", "spread", element("h2", {}, title), close);
  const content = element("div", {}, heading, paragraph("soft", subtitle), panels.map(renderPanel));
  const dialog = element("dialog", { ariaLabel: title }, content);
  dialog.onclick = (event) => {
    if (event.target === dialog) dialog.close(); // the backdrop
  };
  document.body.append(dialog);
  dialog.showModal();
  const cleanUps = pending.map((draw) => draw());
  dialog.onclose = () => {
    cleanUps.forEach((cleanUp) => cleanUp());
    dialog.remove();
  };
}

function renderSection({ title, text, figures, comparisons, table }) {
  return element(
    "section",
    {},
    title && element("h2", {}, title),
    paragraph("soft", text),
    grid("figures", figures.map(renderFigure)),
    grid("comparisons", comparisons.map(renderComparison)),
    table.columns.length ? renderTable(table, openDetail) : null,
  );
}

function themeSwitch() {
  const button = styled("button", "control theme");
  const set = (dark) => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    button.textContent = dark ? "Light" : "Dark";
    button.onclick = () => set(!dark);
  };
  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.onchange = () => set(preference.matches);
  set(preference.matches);
  return button;
}

document.title = `Snug: ${report.title}`;
document.body.append(
  element(
    "header",
    {},
    styled("div", "spread", styled("span", "brand", "snug"), themeSwitch()),
    element("h1", {}, report.title),
    paragraph("soft", report.subtitle),
    report.notes.map((note) => paragraph("note", note)),
  ),
  element("main", {}, report.sections.map(renderSection)),
  element("footer", {}, report.footer),
);
