// Whatever comes from the store is put into the page as text, never as markup.

const CATEGORIES = ["high-level", "activity", "location", "emotion"];
const MOST_ROWS = 1000;
const $ = (id) => document.getElementById(id);
const colours = new Map([["Unidentified", "#c9ced4"]]);
let shown, end, answer, events, due, drawings = 0;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function table(names, rows) {
  const line = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  return element("table", line("th", names), ...rows.map((row) => line("td", row)));
}

async function ask(path, parameters = {}, options = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  const headers = { Authorization: `Bearer ${sessionStorage.token ?? ""}` };
  const response = await fetch(`${path}?${query}`, { ...options, headers });
  if (response.status === 401) [$("login").hidden, document.querySelector("main").hidden] = [false, true];
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

const get = async (...request) => (await ask(...request)).json();

const reporting = (work) => async (event) => {
  if (event) $("problem").hidden = true;
  try {
    await work(event);
  } catch (error) {
    [$("problem").textContent, $("problem").hidden] = [error.message, false];
  }
};

function save(blob, name) {
  const link = Object.assign(element("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}

// The timeline

function colour(label) {
  // Steps of the golden angle keep neighbours apart, however many labels there are.
  if (!colours.has(label)) colours.set(label, `oklch(${colours.size % 2 ? 82 : 74}% 0.12 ${colours.size * 137.5})`);
  return colours.get(label);
}

async function listPeople() {
  const names = (await get("participants")).map((one) => one.participant);
  for (const [id, first] of [["participant", []], ["whose", [new Option("everyone", "")]]]) {
    const chosen = $(id).value;
    $(id).replaceChildren(...first, ...names.map((name) => new Option(name, name, false, name === chosen)));
  }
}

async function draw() {
  const participant = $("participant").value, drawing = ++drawings;
  $("follow").ariaPressed = !end;
  if (!participant) return;
  const found = await get("timeline", { participant, hours: $("hours").value, end });
  if (drawing !== drawings) return;
  shown = found;
  const [first, last] = [found.start, found.end].map(Date.parse);
  const share = (time) => (100 * (Math.min(Math.max(Date.parse(time), first), last) - first)) / (last - first);
  const clock = (time, style) => new Date(time).toLocaleString("en-GB", { timeZone: found.timezone, ...style });
  const day = { dateStyle: "medium", timeStyle: "short" }, seconds = { timeStyle: "medium" };
  const lanes = CATEGORIES.flatMap((category) => {
    const lane = Object.assign(element("div"), { className: "lane" });
    for (const one of found.contexts.filter((own) => own.category === category)) {
      const bar = element("button", element("span", one.label));
      bar.title = bar.ariaLabel = `${one.label}, ${clock(one.start, seconds)} to ${clock(one.end, seconds)}`;
      bar.style.cssText = `left: ${share(one.start)}%; width: ${share(one.end) - share(one.start)}%`;
      bar.style.background = colour(one.label);
      bar.onclick = reporting(async (click) => {
        // A low-level context may be part of several high-level ones, so the point of the click counts.
        const box = lane.getBoundingClientRect();
        const time = first + ((click.clientX - box.left) / box.width) * (last - first);
        const inside = click.detail && time > Date.parse(one.start) && time < Date.parse(one.end);
        $("explanation").textContent = "Looking it up.";
        const why = await get("explain", { participant, time: inside ? new Date(time).toISOString() : one.start });
        $("explanation").textContent = why.text;
      });
      lane.append(bar);
    }
    return [element("span", category), lane];
  });
  const ticks = [0, 1, 2, 3, 4].map((n) => clock(first + (n * (last - first)) / 4, last - first > 864e5 ? day : seconds));
  const axis = Object.assign(element("div", ...ticks.map((tick) => element("span", tick))), { id: "axis" });
  $("lanes").replaceChildren(...lanes, element("span"), axis);
  $("span").textContent = `${clock(first, day)} to ${clock(last, day)}, ${found.timezone}. Hatched time has no data.`;
  $("legend").replaceChildren(...[...new Set(found.contexts.map((one) => one.label))].sort().map((label) => {
    const chip = element("span", label);
    chip.style.background = colour(label);
    return chip;
  }));
}

function drawSoon() {
  due ??= setTimeout(reporting(async () => {
    try {
      if (!document.hidden && !$("timeline").hidden) await draw();
    } finally {
      due = undefined;
    }
  }), 200);
}

function listen() {
  events?.close();
  events = new EventSource(`events?${new URLSearchParams({ token: sessionStorage.token })}`);
  events.onopen = () => ($("connection").textContent = "Live");
  events.onerror = () => ($("connection").textContent = "Not connected");
  events.onmessage = async (message) => {
    const one = JSON.parse(message.data);
    if (one.participant && ![...$("participant").options].some((own) => own.value === one.participant)) {
      for (const id of ["participant", "whose"]) $(id).append(new Option(one.participant, one.participant));
    }
    if (one.participant && one.participant !== $("participant").value) return;
    const text = one.type === "ontology" ? "The definitions have changed"
      : one.type === "correction" ? `${one.start.slice(11, 19)} ${one.category} corrected`
      : `${one.time.slice(11, 19)} ${one.label} ${one.type}s`;
    $("feed").replaceChildren(element("li", text), ...[...$("feed").children].slice(0, 14));
    drawSoon();
  };
}

function move(direction) {
  if (shown) end = new Date(Date.parse(shown.end) + (direction * $("hours").value * 36e5) / 2).toISOString();
  return draw();
}

// SPARQL

async function run() {
  [$("summary").textContent, $("save").disabled] = ["Running.", true];
  $("answer").replaceChildren();
  let summary = "";
  try {
    const response = await ask("sparql", {}, { method: "POST", body: new URLSearchParams({ query: $("query").value }) });
    if (response.headers.get("content-type").startsWith("text/turtle")) {
      const turtle = await response.text();
      answer = [new Blob([turtle]), "answer.ttl"];
      $("answer").append(element("pre", turtle.slice(0, 200 * MOST_ROWS)));
    } else {
      const found = await response.json(), names = found.head.vars ?? ["answer"];
      const rows = found.results?.bindings.map((row) => names.map((name) => `${row[name]?.value ?? ""}`));
      const all = rows ?? [[`${found.boolean}`]];
      // A spreadsheet would run a text that starts like a formula; an apostrophe keeps it text.
      const cell = (text) => `"${/^[=+\-@\t\r]/.test(text) && isNaN(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
      answer = [new Blob([[names, ...all].map((row) => `${row.map(cell)}\n`).join("")]), "answer.csv"];
      $("answer").append(table(names, all.slice(0, MOST_ROWS).map((row) => row.map((text) => text.slice(0, 300)))));
      summary = `${all.length} ${all.length === 1 ? "row" : "rows"}`;
      if (all.length > MOST_ROWS) summary += `, of which the first ${MOST_ROWS} are shown`;
    }
    $("save").disabled = false;
  } finally {
    $("summary").textContent = summary;
  }
}

// Definitions and downloads

async function define() {
  const all = await get("definitions");
  $("definitions").replaceChildren(...[...new Set(all.map((one) => one.category))].flatMap((category) => {
    const own = all.filter((one) => one.category === category), defined = own.filter((one) => one.definition);
    const name = (one) => one.name + (one.within ? ` (within ${one.within})` : "");
    const rows = defined.map((one) => [name(one), one.definition, one.module]);
    return [
      element("h2", category),
      element("p", own.filter((one) => !one.definition).map(name).join(", ")),
      rows.length ? table(["Class", "It holds when", "From"], rows) : "",
    ];
  }));
}

async function download(path, parameters) {
  const response = await ask(path, parameters);
  save(await response.blob(), response.headers.get("content-disposition").match(/filename="(.*)"/)[1]);
}

async function open() {
  await listPeople();
  [$("login").hidden, document.querySelector("main").hidden] = [true, false];
  listen();
  const named = await get("queries");
  $("named").replaceChildren(...named.map((one) => new Option(`${one.name}: ${one.question}`, one.name)));
  $("named").onchange = () => ($("query").value = named.find((one) => one.name === $("named").value).sparql);
  $("named").value = "contexts";
  $("named").onchange();
  await draw();
}

for (const button of document.querySelectorAll("nav button")) {
  button.onclick = reporting(async () => {
    for (const other of document.querySelectorAll("nav button")) {
      [other.ariaPressed, $(other.dataset.view).hidden] = [other === button, other !== button];
    }
    await { timeline: draw, definitions: define, downloads: listPeople }[button.dataset.view]?.();
  });
}
$("login").onsubmit = reporting((event) => {
  event.preventDefault();
  sessionStorage.token = $("token").value.trim();
  return open();
});
$("participant").onchange = reporting(() => {
  for (const id of ["feed", "lanes", "legend", "span", "explanation"]) $(id).replaceChildren();
  end = undefined;
  return draw();
});
$("hours").onchange = reporting(draw);
$("earlier").onclick = reporting(() => move(-1));
$("later").onclick = reporting(() => move(1));
$("follow").onclick = reporting(() => ((end = undefined), draw()));
$("run").onclick = reporting(run);
$("query").onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && $("run").click();
$("save").onclick = () => save(...answer);
$("export").onclick = reporting(() =>
  download("export", { participant: $("whose").value, kind: $("kind").value, format: $("format").value }));
$("report").onclick = reporting(() => download("report"));
// A context that goes on sends no event, and grows all the same.
setInterval(() => !end && events?.readyState === EventSource.OPEN && drawSoon(), 3000);

// A browser sends no fragment to a server, and this takes it out of the address bar.
function start() {
  if (location.hash) sessionStorage.token = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  if (sessionStorage.token) reporting(open)();
  else $("login").hidden = false;
}
addEventListener("hashchange", start);
start();
