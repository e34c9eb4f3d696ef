// Every view has an address:
//   #  #causes  #scenarios     the overview
//   #/SCENARIO  #/SCENARIO/N   a scenario, and its N-th finding
//   #cause/ID  #cause/ID/SCENARIO
const byId = (id) => document.getElementById(id);
const { names, causes, scenarios } = JSON.parse(byId("data").textContent);
const items = [...byId("list").children];
const filter = { verdict: null, milestone: null };
// Where j, k, n and p lead from the view that is shown.
let steps = {};
// Where the reader was: in each entry of the history, and last in the overview.
const places = new Map();
let entry = null;
let overviewPlace = null;

function link(href, className, ...children) {
  return Object.assign(element("a", className, ...children), { href });
}

function copyable(text) {
  const box = element("div", "copy", element("pre", ""), element("button", "", "Copy"));
  box.firstChild.textContent = text;
  return box;
}

function findingCard(finding, index, scenario) {
  const title = [element("code", "", finding.path), " ", element("span", "dim", finding.remark)];
  const card = link(`#/${scenario.key}/${index + 1}`, `finding ${finding.state}`, ...title);
  card.id = `finding-${index}`;
  const row = scenario.rows.find((each) => each.findings?.includes(index));
  const isMarkedInRow = row?.sides.some((side) => side?.screen || side?.text.length > 1);
  if (!row || (!isMarkedInRow && finding.marks.some((pieces) => pieces.length > 1))) {
    // No row shows what differs, so its values stand here.
    const pairs = names.flatMap((name, side) => [element("dt", "", name), element("dd", "", ...marked(finding.marks[side], side))]);
    card.append(element("dl", "", ...pairs));
  }
  return card;
}

function scenarioView(scenario) {
  const causeLink = (id) =>
    Object.assign(byId(`cause-${id}`).querySelector("h3 a").cloneNode(true), { href: `#cause/${id}/${scenario.key}` });
  const failure = (name, side) =>
    scenario.failed[side] && scenario.stderr[side] &&
    element("article", "diverged", element("b", "", `Stderr of ${name} ends:`), element("pre", "", scenario.stderr[side]));
  const ids = Object.keys(scenario.causes).sort((a, b) => causeAt(a) - causeAt(b));
  return element(
    "section",
    "",
    element("div", "title", element("h2", "", scenario.name), element("span", `badge ${scenario.verdict}`, scenario.label), copyable(scenario.rerun)),
    scenario.description && element("p", "dim", scenario.description),
    ...scenario.remarks.map((words) => element("p", "", words)),
    scenario.ratios && element("pre", "ratios", scenario.ratios),
    ids.length && element("div", "links", element("span", "dim", "Causes: "), ...ids.map(causeLink)),
    ...scenario.findings.map((finding, index) => findingCard(finding, index, scenario)),
    scenario.unlisted && element("p", "dim", `${scenario.unlisted} more findings are in parity.json.`),
    ...names.map(failure),
    timeline(scenario, names),
  );
}

function showDetail(...parts) {
  byId("overview").hidden = true;
  byId("detail").hidden = false;
  byId("detail").replaceChildren(...parts);
  layOut();
  scrollTo(0, 0);
  focusOn(byId("detail").querySelector("h2, h3"));
}

function layOut() {
  document.documentElement.style.setProperty("--header", `${document.querySelector("header").offsetHeight}px`);
  levelSides(byId("detail"));
  revealMarks(byId("detail"));
}

function focusOn(node) {
  if (node.tabIndex < 0) node.tabIndex = -1;
  node.focus({ preventScroll: true });
}

// Keeps a cause's title and its command in view, wherever the page is scrolled to.
function pin(id) {
  const { accept } = causes[causeAt(id)];
  byId("pinned").replaceChildren(byId(`cause-${id}`).querySelector("h3 a").cloneNode(true), accept ? copyable(accept) : "");
  byId("pinned").hidden = false;
}

function rememberPlace() {
  const focused = document.activeElement;
  const place = { scroll: scrollY, list: byId("list").scrollTop, focused, href: focused.getAttribute("href") };
  places.set(entry, place);
  if (!byId("overview").hidden) overviewPlace = place;
}

// The overview keeps its nodes. Any other view is drawn anew, so its link is found by its address.
function returnTo({ scroll, list, focused, href }) {
  scrollTo(0, scroll);
  byId("list").scrollTop = list;
  const again = focused.isConnected ? focused : href && document.querySelector(`#detail a[href="${CSS.escape(href)}"]`);
  if (again && again !== document.body) focusOn(again);
}

function focusFinding(scenario, finding, at) {
  const { row, marks } = locate(scenario, finding, at);
  for (const each of [row, byId(`finding-${finding}`), ...marks]) each?.classList.add("current");
  const target = marks[0] ?? row?.querySelector("mark, ins, del") ?? row ?? byId(`finding-${finding}`);
  const { top, bottom } = target.getBoundingClientRect();
  const middle = (innerHeight + document.querySelector("header").offsetHeight) / 2;
  if (bottom > innerHeight - 40) scrollBy(0, top - middle);
}

// Draws "‹ Cause 2 of 7 ›", and binds two keys to its arrows.
function stepper(noun, addresses, at, [back, forward]) {
  Object.assign(steps, { [back]: addresses[at - 1], [forward]: addresses[at + 1] });
  const arrow = (key, sign, word) => {
    const node = steps[key] ? link(steps[key], "step", sign) : element("span", "step dim", sign);
    node.setAttribute("aria-label", `${word} ${noun.toLowerCase()}`);
    return node;
  };
  const words = at < 0 ? `${noun}s: ${addresses.length}` : `${noun} ${at + 1} of ${addresses.length}`;
  if (addresses.length) byId("walker").append(element("span", "", arrow(back, "‹", "Previous"), words, arrow(forward, "›", "Next")));
  byId("walker").hidden = false;
}

function causeAt(id) {
  return causes.findIndex((cause) => cause.id === id);
}

// A browser may spell an address with other escapes than ours.
function scenarioAt(key) {
  const plain = (text) => { try { return decodeURIComponent(text); } catch { return text; } };
  return scenarios.find((scenario) => plain(scenario.key) === plain(key));
}

function showScenario(key, number) {
  const scenario = scenarioAt(key);
  if (!scenario || (number && !scenario.findings[number - 1])) return false;
  const listed = scenarios.filter((each, index) => !items[index].hidden || each === scenario);
  stepper(listed.length < scenarios.length ? "Filtered scenario" : "Scenario", listed.map((each) => `#/${each.key}`), listed.indexOf(scenario), "kj");
  stepper("Finding", scenario.findings.map((_, index) => `#/${scenario.key}/${index + 1}`), (number ?? 0) - 1, "pn");
  if (scenario.findings[number - 1]?.cause) pin(scenario.findings[number - 1].cause);
  showDetail(scenarioView(scenario));
  if (number) focusFinding(scenario, number - 1);
  return true;
}

function showCause(id, key) {
  const cause = causes[causeAt(id)];
  const scenario = cause && scenarioAt(key ?? cause.scenarios[0]);
  if (!scenario?.causes[id]) return false;
  stepper("Cause", causes.map((each) => `#cause/${each.id}`), causeAt(id), "kj");
  stepper("Scenario", cause.scenarios.map((each) => `#cause/${id}/${each}`), cause.scenarios.indexOf(scenario.key), "pn");
  const card = byId(`cause-${id}`).cloneNode(true);
  card.removeAttribute("id");
  pin(id);
  showDetail(card, scenarioView(scenario));
  focusFinding(scenario, scenario.causes[id].finding, scenario.causes[id].at);
  return true;
}

function showOverview(section) {
  const wasAway = byId("overview").hidden;
  byId("overview").hidden = false;
  byId("detail").hidden = true;
  byId("detail").replaceChildren();
  steps = { j: causes.length ? `#cause/${causes[0].id}` : scenarios.length && `#/${scenarios[0].key}` };
  layOut();
  focusOn((section || byId("decision")).querySelector("h1, h2"));
  if (section) section.scrollIntoView();
  else if (wasAway && overviewPlace) returnTo(overviewPlace);
  else scrollTo(0, 0);
  return true;
}

function route() {
  const [kind, first, second, ...rest] = location.hash.slice(1).split("/");
  // An entry that has been shown before is reached by Back or Forward, which leave the page as it was.
  if (history.state && entry) rememberPlace();
  if (!history.state) history.replaceState(Math.random(), "");
  entry = history.state;
  const arrow = document.activeElement.closest(".step")?.ariaLabel;
  steps = {};
  byId("walker").replaceChildren();
  byId("walker").hidden = byId("pinned").hidden = true;
  // A blocker may name a section that these results leave empty.
  const nearest = ["causes", "unjudged", "coverage"].includes(kind) && byId("scenarios");
  const section = kind && (document.querySelector(`#overview > #${CSS.escape(kind)}`) ?? nearest);
  const isShown = rest.length ? false
    : kind === "cause" ? showCause(first, second)
    : !first ? (!kind || section) && showOverview(section)
    : !kind && showScenario(first, second);
  if (!isShown) {
    const words = element("p", "", `This report has nothing at ${location.hash}. The link may be from another run. `);
    words.append(link("#", "", "Go to the overview"));
    showDetail(element("section", "", element("h2", "", "Not found"), words));
  }
  if (arrow) document.querySelector(`a.step[aria-label="${arrow}"]`)?.focus();
  if (places.has(entry)) returnTo(places.get(entry));
}

function applyFilter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  items.forEach((item, index) => {
    const { name, verdict, description, findings } = scenarios[index];
    const text = [name, verdict, description, item.dataset.tags, ...findings.map((f) => f.path)].join(" ").toLowerCase();
    const fits = (filter.verdict ?? verdict) === verdict && (filter.milestone ?? item.dataset.in) === item.dataset.in;
    item.hidden = !(fits && words.every((word) => text.includes(word)));
  });
  for (const key of Object.keys(filter)) {
    for (const each of document.querySelectorAll(`button[data-${key}]`)) each.setAttribute("aria-pressed", each.dataset[key] === filter[key]);
  }
  const count = items.filter((item) => !item.hidden).length;
  byId("shown").textContent = count < items.length ? `${count} of ${items.length} shown` : "";
  byId("clear").hidden = count === items.length;
  byId("milestone-filter").hidden = filter.milestone === null;
  byId("milestone-filter").textContent = `${filter.milestone ? `Milestone ${filter.milestone}` : "No milestone"} ×`;
}

async function copy(button) {
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text);
  // A page that is served over plain HTTP has no clipboard, and there the text is left selected.
  const isCopied = await navigator.clipboard?.writeText(text.textContent).then(() => true, () => false);
  button.textContent = isCopied ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// A sandboxed frame, such as a CI service's viewer, has no storage.
function storage(use) {
  try { return use(localStorage); } catch { return null; }
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
  storage((store) => store.setItem("parity-theme", root.theme));
}

document.onclick = ({ target }) => {
  rememberPlace();
  const button = target.closest("button");
  const key = Object.keys(filter).find((each) => button && each in button.dataset);
  if (key) filter[key] = filter[key] === button.dataset[key] ? null : button.dataset[key];
  if (button?.id === "clear") {
    Object.assign(filter, { verdict: null, milestone: null });
    byId("search").value = "";
  }
  if (button?.id === "milestone-filter") filter.milestone = null;
  if (key || button?.matches("#clear, #milestone-filter")) applyFilter();
  if (key === "milestone") byId("scenarios").scrollIntoView();
  if (button?.id === "theme") switchTheme();
  if (button?.matches(".copy button")) copy(button);
};

document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  rememberPlace();
  if (event.target.id === "search") {
    if (event.key === "Enter") items.find((item) => !item.hidden)?.firstChild.click();
    if (event.key === "Enter") event.target.blur();
  } else if (event.key === "/") {
    event.preventDefault();
    history.pushState(null, "", "#scenarios");
    route();
    byId("search").focus();
  } else if (event.key === "Escape" || steps[event.key]) {
    // Drawn at once, so that a second key press finds the new view.
    history.pushState(null, "", steps[event.key] ?? "#");
    route();
  }
};

for (const parent of document.querySelectorAll(".drawn, .drawn *")) {
  for (const node of [...parent.childNodes]) if (node.nodeType === Node.TEXT_NODE) node.replaceWith(...drawn(node.data));
}
const theme = storage((store) => store.getItem("parity-theme"));
if (theme) document.documentElement.dataset.theme = theme;
history.scrollRestoration = "manual";
byId("search").oninput = applyFilter;
window.onhashchange = route;
window.onresize = layOut;
route();
