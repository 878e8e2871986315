// Elements and numbers. Text reaches the page only as text nodes, never as markup.

const report = JSON.parse(document.getElementById("data").textContent);

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child !== null && child !== ""));
  return node;
}

const styled = (tag, className, ...children) => element(tag, { className }, ...children);

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const brief = (value) => (Math.abs(value) >= 1000 ? whole : threeDigits).format(value);
const MINUS = "\u2212";

// By the names of report::Unit. Each takes a value that is not negative.
const FORMATS = {
  count: (value) => whole.format(value),
  number: (value) => value.toFixed(2),
  cores: (value) => (value > 0 && value < 1 ? `${brief(value * 1000)}m` : brief(value)),
  bytes(value) {
    const power = Math.min(5, Math.max(0, Math.floor(Math.log2(value || 1) / 10)));
    return brief(value / 1024 ** power) + ["", "Ki", "Mi", "Gi", "Ti", "Pi"][power];
  },
  share: (value) => `${(value * 100).toFixed(1)}%`,
  change: (value) => `${whole.format(value * 100)}%`,
  money: (value) => report.currency + (value < 10 ? value.toFixed(2) : whole.format(value)),
};

function format(unit, value) {
  if (value === null || value === undefined) return "\u2013";
  if (typeof value === "string") return value;
  const text = FORMATS[unit](Math.abs(value));
  if (!/[1-9]/.test(text)) return text;
  return (value < 0 ? MINUS : unit === "change" ? "+" : "") + text;
}

const formatTime = (seconds) =>
  `${new Date(seconds * 1000).toISOString().slice(0, 16).replace("T", " ")} UTC`;
