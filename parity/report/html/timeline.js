"use strict";
// Strings become text nodes, so nothing that an agent wrote is ever parsed as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean).flatMap((child) => (typeof child === "string" ? drawn(child) : child)));
  return node;
}

// Many fonts lack the pictures of control characters, so each is drawn as its name.
function drawn(text) {
  const known = { 0: "NUL", 9: "TAB", 10: "LF", 13: "CR", 27: "ESC", 33: "DEL" };
  return text.split(/([\u2400-\u241f\u2421])/).map((piece, n) => {
    const code = piece.charCodeAt(0) - 0x2400;
    return n % 2 ? element("span", "control", known[code] ?? `^${String.fromCharCode(code + 64)}`) : piece;
  }).filter(Boolean);
}

function picture({ columns, rows }) {
  const span = ([text, width, css, style, differs]) => {
    const node = element(differs ? "mark" : "span", "", text);
    node.style.cssText = `${css};width:${width}ch`;
    node.title = style;
    return node;
  };
  const grid = element("div", "grid", ...rows.map((row) => element("div", "", ...row.map(span))));
  grid.style.setProperty("--columns", columns);
  return element("div", "picture", grid);
}

function cell(side, index) {
  if (!side) {
    const empty = element("td", "absent");
    empty.setAttribute("aria-label", "nothing");
    return empty;
  }
  if (side.screen) return element("td", "", element("b", "", side.label), picture(side.screen));
  return element("td", "", element("b", "", side.label), side.picture && screenshot(side), element("pre", "", ...marked(side.text, index)));
}

// Shared and differing text come by turns. A form feed stands where the two sides are to be level.
function marked(pieces, side) {
  const withAnchors = (text) => text.split("\f").flatMap((part, n) => (n ? [element("span", "anchor"), part] : [part]));
  return pieces.flatMap((text, n) => (n % 2 ? [element(side ? "ins" : "del", "", text)] : withAnchors(text)));
}

// Gives each anchor the height that brings its side level with the other. All are measured first, for speed.
function levelSides(root) {
  for (const anchor of root.querySelectorAll(".anchor")) anchor.style.height = "";
  const heights = [];
  for (const row of root.querySelectorAll("tr:has(.anchor)")) {
    const [ours, theirs] = [...row.cells].map((each) => [...each.querySelectorAll(".anchor")]);
    let added = 0;
    ours.slice(0, theirs.length).forEach((anchor, n) => {
      const gap = theirs[n].getBoundingClientRect().top - anchor.getBoundingClientRect().top - added;
      heights.push([gap > 0 ? anchor : theirs[n], Math.abs(gap)]);
      added += gap;
    });
  }
  for (const [anchor, height] of heights) anchor.style.height = `${height}px`;
}

function screenshot({ label, picture }) {
  return Object.assign(element("img", "screenshot"), { alt: `Screenshot: ${label}`, src: `data:image/png;base64,${picture}` });
}

function wideRow(className, text) {
  const only = element("td", "", text);
  only.colSpan = 2;
  return element("tr", className, only);
}

function timelineRows(row, scenario, names) {
  if (row.kind === "gap") return [wideRow("gap", row.text)];
  const node = element("tr", row.kind, ...row.sides.map(cell));
  names.forEach((name, side) => (node.cells[side].dataset.name = name));
  node.classList.toggle("differs", !row.same || row.findings.length > 0);
  if (row.findings.length) {
    node.classList.add(scenario.findings[row.findings[0]].state);
    node.dataset.findings = row.findings.join(" ");
  }
  return [node, ...(row.remarks ?? []).map((words) => wideRow("gap", words))];
}

function timeline(scenario, names) {
  const body = element("tbody", "", ...scenario.rows.flatMap((row) => timelineRows(row, scenario, names)));
  if (scenario.stderr.some(Boolean)) {
    const tails = scenario.stderr.map((text) => cell({ label: "End of stderr", text: [text || "(empty)"] }));
    body.append(element("tr", "stderr", ...tails));
  }
  const head = element("thead", "", element("tr", "", ...names.map((name) => element("th", "", name))));
  return element("table", "", head, body);
}

// A screen that is wider than its half of the page scrolls to the first cell that differs.
function revealMarks(root) {
  for (const frame of root.querySelectorAll(".picture:has(mark)")) {
    const left = frame.querySelector("mark").getBoundingClientRect().left - frame.getBoundingClientRect().left;
    if (left > frame.clientWidth * 0.8) frame.scrollLeft += left - frame.clientWidth / 2;
  }
}

// The row of a finding, and within it the marks of the edit that starts `at` in the reference's text.
function locate(scenario, finding, at) {
  const row = document.querySelector(`#detail tr[data-findings~="${finding}"]`);
  const place = scenario.rows.find((each) => each.findings?.includes(finding))?.places?.find(([start]) => start === at);
  const marks = place ? ["del", "ins"].map((tag, side) => row.querySelectorAll(tag)[place[side + 1]]).filter(Boolean) : [];
  return { row, marks };
}

