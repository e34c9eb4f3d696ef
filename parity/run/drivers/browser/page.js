// Runs inside the page, in any engine: reads its accessibility tree, and finds what to click or type into.
//
// Browsers' own trees differ from engine to engine and from release to release. This one follows WAI-ARIA
// and HTML-AAM, and is the same in all, so an Electron app can be held against a WebKit one, and a
// baseline outlasts an upgrade of the browser. A change to what it prints changes users' baselines.
([command, wanted]) => {
  const words = (text) => new Set(text.split(" "));
  const BY_TAG = {
    article: "article", aside: "complementary", audio: "audio", b: "strong", blockquote: "blockquote",
    button: "button", canvas: "canvas", code: "code", del: "deletion", dialog: "dialog", em: "emphasis",
    embed: "frame", fieldset: "group", figure: "figure", form: "form", hr: "separator", i: "emphasis",
    iframe: "frame", img: "img", ins: "insertion", li: "listitem", main: "main", mark: "mark", math: "math",
    menu: "list", meter: "meter", nav: "navigation", object: "frame", ol: "list", option: "option",
    progress: "progressbar", s: "deletion", search: "search", section: "region", select: "combobox",
    strong: "strong", sub: "subscript", summary: "button", sup: "superscript", table: "table", td: "cell",
    textarea: "textbox", th: "columnheader", tr: "row", ul: "list", video: "video",
  };
  const BY_TYPE = {
    button: "button", checkbox: "checkbox", file: "button", image: "button", number: "spinbutton",
    radio: "radio", range: "slider", reset: "button", search: "searchbox", submit: "button",
  };
  const NO_ROLE = words("none presentation generic paragraph rowgroup");
  const ONLY_IF_NAMED = words("figure form group region");
  // These style a stretch of text, and are written around it.
  const MARKS = words("code deletion emphasis insertion mark strong subscript superscript");
  const PRESSABLE = words(
    "button checkbox link menuitem menuitemcheckbox menuitemradio option radio switch tab treeitem",
  );
  const TYPABLE = words("combobox searchbox spinbutton textbox");
  const SHOWN_EMPTY = words("audio canvas cell columnheader frame img listitem progressbar separator video");
  const STATES = words("busy checked current expanded invalid pressed readonly required selected valuenow");

  const collapseSpace = (text) => (text ?? "").replace(/\s+/g, " ").trim();
  const isControl = (role) => PRESSABLE.has(role) || TYPABLE.has(role) || role === "slider";
  const styleOf = (element, part) => element.ownerDocument.defaultView.getComputedStyle(element, part);
  const isField = (element) => element.matches("input, textarea");
  const takesText = ({ role, element, states }) =>
    TYPABLE.has(role) && (isField(element) || element.isContentEditable) &&
    !states.includes("disabled") && !states.includes("readonly");

  function roleOf(element) {
    const tag = element.localName;
    const given = collapseSpace(element.getAttribute("role")).split(" ")[0];
    if (BY_TAG[tag] === "frame") return "frame";
    if (NO_ROLE.has(given)) return "";
    if (given) return given === "image" ? "img" : given;
    if (element.isContentEditable && !element.parentElement?.isContentEditable) return "textbox";
    if (tag === "input") return BY_TYPE[element.type] ?? "textbox";
    if (tag === "a") return element.hasAttribute("href") ? "link" : "";
    if (tag === "img" && element.getAttribute("alt") === "") return "";
    if (/^h[1-6]$/.test(tag)) return "heading";
    if (tag === "header" || tag === "footer") {
      if (element.closest("article, aside, main, nav, section")) return "";
      return tag === "header" ? "banner" : "contentinfo";
    }
    return BY_TAG[tag] ?? "";
  }

  // Returns the name that the page's author gave an element, which goes ahead of its content.
  function labelOf(element) {
    const textOf = (nodes) => collapseSpace([...nodes].map((node) => node?.textContent ?? "").join(" "));
    const ids = collapseSpace(element.getAttribute("aria-labelledby")).split(" ");
    return (
      textOf(ids.map((id) => element.getRootNode().getElementById(id))) ||
      collapseSpace(element.getAttribute("aria-label")) ||
      textOf(element.labels ?? []) ||
      collapseSpace(element.getAttribute("alt")) ||
      (element.matches("input:is([type=button], [type=submit], [type=reset])") && collapseSpace(element.value)) ||
      (element.localName === "svg" && textOf(element.querySelectorAll(":scope > title"))) ||
      (element.localName === "fieldset" && textOf(element.querySelectorAll(":scope > legend"))) ||
      ""
    );
  }

  function statesOf(element, role, name) {
    const native = {
      checked: element.indeterminate ? "mixed" : element.checked,
      expanded: element.localName === "summary" ? element.parentElement.open : undefined,
      readonly: element.readOnly,
      required: element.required,
      selected: element.selected,
      valuenow: element.matches("meter, progress[value], [type=range]") ? element.value : undefined,
    };
    const states = element.matches(":disabled") || element.closest("[aria-disabled=true]") ? ["disabled"] : [];
    for (const state of STATES) {
      const value = String(element.getAttribute(`aria-${state}`) ?? native[state] ?? "false");
      if (value !== "false") states.push(value === "true" ? state : `${state}=${collapseSpace(value)}`);
    }
    const hint = collapseSpace(element.getAttribute("placeholder") ?? element.getAttribute("aria-placeholder"));
    if (hint && hint !== name) states.push(`placeholder=${JSON.stringify(hint)}`);
    if (role === "heading") states.push(`level=${element.ariaLevel ?? element.localName.match(/\d/) ?? 2}`);
    if (element.localName === "ol") states.push(`from=${element.start}`);
    if (role === "link" && typeof element.href === "string") {
      // A desktop app often loads its page from a file, whose folder is then what an origin is to others.
      const home = location.protocol === "file:" ? new URL(".", location).href : `${location.origin}/`;
      states.push(`url=${element.href.startsWith(home) ? element.href.slice(home.length - 1) : element.href}`);
    }
    if (TYPABLE.has(role) && element.getRootNode().activeElement === element) states.push("focused");
    return states;
  }

  function childrenOf(element) {
    if (element.localName === "slot" && element.assignedNodes().length) return element.assignedNodes();
    if (element.localName === "details" && !element.open) return element.querySelectorAll(":scope > summary");
    if (element.matches("audio, canvas, video, noscript, svg title, svg desc, svg style")) return [];
    return (element.shadowRoot ?? element[Symbol.for("parity.root")] ?? element).childNodes;
  }

  // The children of one node. Text is gathered into lines, however the markup divides it.
  class Content {
    nodes = [];
    pieces = [];
    followsNode = false;

    write(text, element, marks, whiteSpace = "pre") {
      const lines = /^(pre|break)/.test(whiteSpace) ? text.split(/\r?\n/) : [text];
      lines.forEach((line, index) => {
        if (index) this.endLine(true);
        if (!/^(pre(?!-line|serve-breaks)|break)/.test(whiteSpace)) {
          line = line.replace(/[ \t\r\n\f]+/g, " ");
          if (this.pieces.at(-1)?.text.endsWith(" ") ?? true) line = line.replace(/^ /, "");
        }
        if (this.followsNode && !this.pieces.length) line = line.trimStart();
        if (line) this.pieces.push({ text: line.replaceAll("\u00a0", " "), element, marks });
      });
    }

    endLine(keepsEmpty = false) {
      const pieces = this.pieces.splice(0);
      keepsEmpty &&= !this.followsNode;
      this.followsNode = false;
      const joined = (some) => some.map((piece) => piece.text).join("");
      const plain = joined(pieces).trimEnd();
      if (!plain && !keepsEmpty) return;
      const stretches = [];
      for (const { text, marks } of pieces) {
        const kinds = [...new Set(marks)].sort().join(" ");
        if (stretches.length && (stretches.at(-1).kinds === kinds || !text.trim())) stretches.at(-1).text += text;
        else stretches.push({ text, kinds });
      }
      const marked = stretches.map(({ text, kinds }) => {
        const own = text.replaceAll("‹", "‹‹");
        return kinds ? own.replace(/\S(?:.*\S)?/s, (core) => `‹${kinds}›${core}‹/›`) : own;
      });
      this.nodes.push({
        role: "text", plain, states: [], children: [], text: marked.join("").trimEnd(),
        shown: joined(pieces.filter((piece) => !piece.marks.includes("unseen"))),
        element: pieces.find((piece) => piece.text.trim())?.element,
      });
    }

    add(node) {
      this.endLine();
      this.nodes.push(node);
      this.followsNode = true;
    }

    finish() {
      this.endLine();
      while (this.nodes.at(-1)?.text === "") this.nodes.pop();
      return this.nodes;
    }
  }

  function fill(content, element, style, marks, inControl) {
    const isVisible = style.visibility === "visible";
    const decorate = (part) => {
      const own = styleOf(element, part);
      // Icon fonts draw with private characters.
      const text = own.content.match(/^"(.*)"$/s)?.[1].replace(/\p{Co}|\\a ?/gu, "").replace(/\\(.)/g, "$1");
      if (text && own.display !== "none" && own.visibility === "visible") {
        content.write(text, element, marks, own.whiteSpace);
      }
    };
    if (style.contentVisibility === "hidden") return;
    decorate("::before");
    for (const child of childrenOf(element)) {
      if (child.nodeType === Node.ELEMENT_NODE) visit(content, child, marks, inControl);
      else if (child.nodeType === Node.TEXT_NODE && isVisible) {
        content.write(child.data, element, marks, style.whiteSpace);
      }
    }
    decorate("::after");
  }

  function visit(content, element, marks, inControl) {
    const style = styleOf(element);
    if (style.display === "none") return;
    if (element.localName === "br") return content.endLine(true);
    // Text hidden from screen readers, or from sight, is kept and marked so. In a control it is an icon.
    if (element.getAttribute("aria-hidden") === "true" || element.inert) {
      if (inControl) return;
      marks = [...marks, "unspoken"];
    }
    const isInline = /^(inline|contents|ruby|math)/.test(style.display);
    const isClipped = !isInline && style.overflow !== "visible" &&
      Math.min(element.offsetWidth, element.offsetHeight) <= 1;
    if (style.opacity === "0" || isClipped) marks = [...marks, "unseen"];
    // An announcement to screen readers passes, and a label is its control's name already.
    if (isClipped && element.closest("label, [role=status], [role=alert]")) return;
    if (isClipped && element.matches("[aria-live]")) return;

    const isNode = style.visibility === "visible" && !marks.includes("unspoken");
    let role = isNode || BY_TAG[element.localName] === "frame" ? roleOf(element) : "";
    const label = isNode && element.localName !== "label" ? labelOf(element) : "";
    if (MARKS.has(role)) {
      marks = [...marks, role];
      role = "";
    }
    if (ONLY_IF_NAMED.has(role) && !label) role = "";
    if (!role && label) role = element.localName === "svg" ? "img" : "group";
    if (role) {
      const node = nodeOf(element, style, role, label, marks, inControl);
      const isEmpty = !node.name && !node.children.length;
      if (!isEmpty || isControl(role) || (SHOWN_EMPTY.has(role) && !(inControl && role === "img"))) {
        return content.add(node);
      }
    }
    if (!isInline) content.endLine();
    if (!role) fill(content, element, style, marks, inControl);
    if (!isInline) content.endLine();
  }

  function nodeOf(element, style, role, label, marks, inControl) {
    const content = new Content();
    const extraStates = [];
    if (role === "frame") {
      const root = element.contentDocument?.documentElement;
      if (root) visit(content, root, marks, false);
      else extraStates.push("unreadable");
      label = "";
    } else if (isField(element)) {
      const value = element.type === "password" ? "•".repeat(element.value.length) : element.value;
      if (TYPABLE.has(role)) content.write(value, element, []);
    } else {
      fill(content, element, style, marks, inControl || PRESSABLE.has(role));
    }
    let children = content.finish();
    let name = label;
    if (PRESSABLE.has(role) || role === "heading") {
      const textOf = (nodes) => nodes.map((node) => node.plain ?? (node.name || textOf(node.children))).join(" ");
      const own = collapseSpace(textOf(children));
      name ||= own;
      const isPlain = (node) => node.role === "img" || (node.role === "text" && (role !== "heading" || node.text === node.plain));
      if (own === name && children.every(isPlain)) children = [];
      // A native checkbox or file chooser is often hidden behind a picture of one.
      if (role !== "heading" && marks.includes("unseen") && !isField(element)) extraStates.push("unseen");
    }
    if (role !== "frame") name ||= collapseSpace(element.getAttribute("title")) || collapseSpace(element.getAttribute("placeholder"));
    return { role, name, element, children, states: [...statesOf(element, role, name), ...extraStates] };
  }

  function* walk(nodes, depth) {
    for (const node of nodes) {
      yield { ...node, depth };
      yield* walk(node.children, depth + 1);
    }
  }

  function lineOf({ role, name, states, text, depth }) {
    const head = role === "text" ? ["text:", text] : [role, name && JSON.stringify(name)];
    return "  ".repeat(depth) + [...head, ...states.map((state) => `[${state}]`)].filter(Boolean).join(" ");
  }

  // Returns a point at which a click would hit the element, in the window's coordinates.
  function pointOn(element) {
    const find = () => {
      const box = element.getClientRects()[0];
      if (!box) return null;
      const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
      const hit = element.getRootNode().elementFromPoint(x, y);
      return [element, ...(element.labels ?? [])].some((each) => each.contains(hit)) ? [x, y] : null;
    };
    let point = element.ownerDocument === document && find();
    if (!point) {
      element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
      point = find();
    }
    let frame = element.ownerDocument.defaultView.frameElement;
    while (point && frame) {
      const box = frame.getBoundingClientRect();
      point = [point[0] + box.left + frame.clientLeft, point[1] + box.top + frame.clientTop];
      frame = frame.ownerDocument.defaultView.frameElement;
    }
    return point;
  }

  function findClickPoint(all) {
    let target;
    if (wanted.startsWith("css=")) {
      let chosen;
      try {
        chosen = [...document.querySelectorAll(wanted.slice(4))];
      } catch {
        return { obstacle: "that is no CSS selector" };
      }
      target = chosen.findLast((element) => element.getClientRects().length);
    } else {
      const named = all.filter((node) => collapseSpace(node.name ?? node.shown).normalize() === collapseSpace(wanted).normalize());
      target = (named.findLast((node) => isControl(node.role)) ?? named.at(-1))?.element;
    }
    if (!target) return { obstacle: "nothing has that name" };
    if (target.closest(":disabled, [aria-disabled=true]")) return { obstacle: "it is disabled" };
    for (const element of [target, ...(target.labels ?? [])]) {
      const point = pointOn(element);
      if (point) return { point };
    }
    return { obstacle: "something covers it" };
  }

  function focusTextBox(all) {
    const boxes = all.filter(takesText);
    if (boxes.some((box) => box.states.includes("focused"))) return {};
    if (!boxes.length) return { obstacle: "no text box is enabled" };
    if (boxes.length > 1) return { obstacle: "there are several text boxes, and none has the focus" };
    const [{ element }] = boxes;
    element.focus();
    element.ownerDocument.getSelection().modify("move", "forward", "documentboundary");
    return element.getRootNode().activeElement === element ? {} : { obstacle: "its text box takes no focus" };
  }

  // Returns the uncaught errors since the last call, for a driver that is not told of them.
  function takeErrors() {
    const key = Symbol.for("parity.errors");
    if (!window[key]) {
      const errors = (window[key] = []);
      const describe = (error) => (error instanceof Error ? `${error.name}: ${error.message}` : String(error));
      addEventListener("error", (event) => errors.push(describe(event.error ?? event.message)));
      addEventListener("unhandledrejection", (event) => errors.push(describe(event.reason)));
    }
    return window[key].splice(0);
  }

  if (command === "errors") return takeErrors();
  // Enter would send what has been typed so far.
  if (command === "line break") return document.execCommand("insertLineBreak");
  const content = new Content();
  if (document.documentElement) visit(content, document.documentElement, [], false);
  const root = { role: "document", name: collapseSpace(document.title), states: [], children: content.finish() };
  const all = [...walk([root], 0)];
  if (command === "click") return findClickPoint(all.slice(1));
  if (command === "type") return focusTextBox(all);
  const endsSoon = (each) => each.playState === "running" && each.effect?.getComputedTiming().endTime < Infinity;
  // A reply's own lines may be divided by links, so texts are also joined without a space.
  const shown = all.slice(1).map((node) => node.shown ?? node.name);
  // As text, since the protocols would each treat a lone surrogate in a way of their own.
  return JSON.stringify({
    lines: all.map(lineOf),
    words: [shown.join(" "), shown.join("")],
    is_busy: document.readyState !== "complete" || document.getAnimations().some(endsSoon),
  });
}
