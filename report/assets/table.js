// A table that sorts and searches all of its rows, and keeps only one page of them in the document.

const PAGE_ROWS = 50;
// A smaller change is not coloured.
const NOTABLE_CHANGE = 0.1;
const collator = new Intl.Collator("en", { numeric: true });

const alignment = (column) => (column.unit === "text" ? "" : "number");

function cellContent(column, value) {
  const text = format(column.unit, value);
  if (column.unit === "change" && Math.abs(value) >= NOTABLE_CHANGE) {
    return styled("span", `pill ${value < 0 ? "good" : "bad"}`, text);
  }
  if (column.alarms.some((alarm) => text.startsWith(alarm))) {
    return styled("span", "pill bad", text);
  }
  return value ? text : styled("span", "soft", text);
}

function groupRow(columns) {
  const row = element("tr");
  columns.forEach(({ group }, i) => {
    if (i > 0 && group === columns[i - 1].group) row.lastChild.colSpan++;
    else row.append(styled("th", "group", group && element("span", {}, group)));
  });
  return row;
}

// `open` shows a row's detail.
function renderTable({ columns, rows, sortBy, rowName }, open) {
  const state = { column: sortBy, descending: columns[sortBy]?.unit !== "text", page: 0 };
  const textOf = (row) => row.cells.filter((cell) => typeof cell === "string").join("/");
  const entries = rows.map((row) => ({ row, text: textOf(row).toLowerCase() }));
  const body = element("tbody");
  const count = element("span", { className: "count", role: "status" });
  const search = element("input", {
    className: "control",
    type: "search",
    placeholder: `Search ${rowName}`,
    ariaLabel: `Search ${rowName}`,
    oninput: () => show(0),
  });
  const turn = (label, by) =>
    element("button", { className: "control", onclick: () => show(state.page + by) }, label);
  const [previous, next] = [turn("Previous", -1), turn("Next", 1)];
  const position = styled("span", "soft");
  const pager = styled("div", "toolbar spread pager", position, element("span", {}, previous, next));
  const headers = columns.map((column, i) => {
    const onclick = () => {
      state.descending = state.column === i ? !state.descending : column.unit !== "text";
      state.column = i;
      sort();
    };
    const button = element("button", { className: "bare", onclick }, column.title);
    return element("th", { className: alignment(column), scope: "col", title: column.help }, button);
  });

  function renderRow(row) {
    const cells = columns.map((column, i) => {
      const content = cellContent(column, row.cells[i]);
      const opens = i === 0 && row.detail;
      return styled("td", alignment(column), opens ? styled("button", "bare", content) : content);
    });
    const properties = row.detail ? { className: "opens", onclick: () => open(row.detail) } : {};
    return element("tr", properties, cells);
  }

  function show(page) {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = entries.filter(({ text }) => words.every((word) => text.includes(word)));
    const pages = Math.ceil(found.length / PAGE_ROWS);
    state.page = page;
    const shown = found.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);
    body.replaceChildren(...shown.map(({ row }) => renderRow(row)));
    count.textContent = `${whole.format(found.length)} of ${whole.format(rows.length)} ${rowName}`;
    position.textContent = `Page ${page + 1} of ${pages}`;
    pager.style.display = pages > 1 ? "" : "none";
    previous.disabled = page === 0;
    next.disabled = page + 1 >= pages;
  }

  function sort() {
    entries.sort((left, right) => {
      const [a, b] = [left.row.cells[state.column], right.row.cells[state.column]];
      if (a === null || b === null) return (a === null) - (b === null); // unknown comes last
      return (typeof a === "string" ? collator.compare(a, b) : a - b) * (state.descending ? -1 : 1);
    });
    headers.forEach((header) => header.removeAttribute("aria-sort"));
    headers[state.column].setAttribute("aria-sort", state.descending ? "descending" : "ascending");
    show(0);
  }

  if (sortBy === undefined) show(0);
  else sort();
  const hint = rows.some((row) => row.detail) ? "Click a row for details \u00b7 " : "";
  const grouped = columns.some((column) => column.group);
  const head = element("thead", {}, grouped ? groupRow(columns) : null, element("tr", {}, headers));
  return styled(
    "div",
    "card",
    styled("div", "toolbar spread", search, styled("span", "soft", hint, count)),
    styled("div", "scroll", styled("table", "rows", head, body)),
    pager,
  );
}
