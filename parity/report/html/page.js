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
let overviewScroll = null;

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
  if (!scenario.rows.some((row) => row.findings?.includes(index))) {
    // No row shows it, so its values stand here.
    const pairs = names.flatMap((name, side) => [element("dt", "", name), element("dd", "", finding.sides[side])]);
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
    scenario.ratios && element("pre", "", scenario.ratios),
    ids.length && element("div", "links", element("span", "dim", "Causes: "), ...ids.map(causeLink)),
    ...scenario.findings.map((finding, index) => findingCard(finding, index, scenario)),
    scenario.unlisted && element("p", "dim", `${scenario.unlisted} more findings are in parity.json.`),
    ...names.map(failure),
    timeline(scenario, names),
  );
}

function showDetail(...parts) {
  if (!byId("overview").hidden) overviewScroll = scrollY;
  byId("overview").hidden = true;
  byId("detail").hidden = false;
  byId("detail").replaceChildren(...parts);
  revealMarks(byId("detail"));
  scrollTo(0, 0);
}

function focusFinding(scenario, finding, at) {
  const { row, marks } = locate(scenario, finding, at);
  for (const each of [row, byId(`finding-${finding}`), ...marks]) each?.classList.add("current");
  const target = marks[0] ?? row?.querySelector("mark, ins, del") ?? row ?? byId(`finding-${finding}`);
  const { top, bottom } = target.getBoundingClientRect();
  if (bottom > innerHeight - 40) scrollBy(0, top - innerHeight / 2);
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
  stepper("Scenario", listed.map((each) => `#/${each.key}`), listed.indexOf(scenario), "kj");
  stepper("Finding", scenario.findings.map((_, index) => `#/${scenario.key}/${index + 1}`), (number ?? 0) - 1, "pn");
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
  if (section) section.scrollIntoView();
  else scrollTo(0, wasAway ? overviewScroll ?? 0 : 0);
  return true;
}

function route() {
  const [kind, first, second, ...rest] = location.hash.slice(1).split("/");
  steps = {};
  byId("walker").replaceChildren();
  byId("walker").hidden = true;
  const section = kind && document.querySelector(`#overview > #${CSS.escape(kind)}`);
  const isShown = rest.length ? false
    : kind === "cause" ? showCause(first, second)
    : !first ? (!kind || section) && showOverview(section)
    : !kind && showScenario(first, second);
  if (!isShown) {
    const words = element("p", "", `This report has nothing at ${location.hash}. The link may be from another run. `);
    words.append(link("#", "", "Go to the overview"));
    showDetail(element("section", "", element("h2", "", "Not found"), words));
  }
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
  const button = target.closest("button");
  const key = Object.keys(filter).find((each) => button && each in button.dataset);
  if (key) filter[key] = filter[key] === button.dataset[key] ? null : button.dataset[key];
  if (button?.id === "clear") {
    Object.assign(filter, { verdict: null, milestone: null });
    byId("search").value = "";
  }
  if (key || button?.id === "clear") applyFilter();
  if (key === "milestone") byId("scenarios").scrollIntoView();
  if (button?.id === "theme") switchTheme();
  if (button?.matches(".copy button")) copy(button);
};

document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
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
route();
