const SERIES_SHOWN = 50;
const COUNTERS_SHOWN = 4;
const SOON_MS = 30 * 24 * 3600 * 1000;
const EXAMPLES = {
  exampleOrder: "SO{shop:7}{yyyyMMdd}{seq:5}",
  exampleInvoice: "INV-{yyyy}-{seq:6}",
  exampleParcel: "RB{seq:8}{check:s10}GB",
  exampleVoucher: "V{yyMM}-{seq:8:scramble}{check:luhn}",
};

// The last result of each call: {data} or {error}.
const results = {};
let chinese = (localStorage.getItem("language") ?? navigator.language).startsWith("zh");
let token = sessionStorage.getItem("token");

// ---- Text and elements. Strings only ever become text nodes. ----

const byId = id => document.getElementById(id);
const locale = () => (chinese ? "zh-CN" : "en");

function word(key, ...values) {
  const text = WORDS[key]?.[Number(chinese)] ?? key;
  return text.replace(/\$(\d)/g, (_, index) => values[index - 1]);
}

const present = children => children.flat().filter(child => child);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...present(children));
  return element;
}

// What has not changed is left alone, so that a selection survives a refresh.
function fill(parent, ...children) {
  const wanted = present(children);
  wanted.forEach((child, i) => {
    const old = parent.childNodes[i];
    if (!old) {
      parent.append(child);
    } else if (old.children?.length && old.cloneNode().isEqualNode(child.cloneNode())) {
      fill(old, ...child.childNodes);
    } else if (!old.isEqualNode(child)) {
      old.replaceWith(child);
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function amount(value) {
  const number = Number(value);
  if (number >= 1e15) return number.toExponential(1).replace("e+", "×10^");
  const style = number >= 1e7 ? {notation: "compact"} : {maximumFractionDigits: number < 10 ? 1 : 0};
  return number.toLocaleString(locale(), style);
}

function moment(text) {
  return new Date(text).toLocaleString(locale(), {dateStyle: "medium", timeStyle: "short"});
}

function facts(pairs) {
  return make("dl", "", pairs.filter(([, value]) => value !== undefined && value !== null)
    .flatMap(([name, value]) => [make("dt", "", name), make("dd", "mono", String(value))]));
}

// ---- Series ----

function plot(rates, step) {
  const peak = Math.max(...rates);
  const points = rates.map((rate, i) => `${i},${(30 - (29 * rate) / (peak || 1)).toFixed(1)}`);
  const shape = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    Object.entries(attributes).forEach(pair => element.setAttribute(...pair));
    return element;
  };
  const last = rates.length - 1;
  const svg = shape("svg", {viewBox: `0 0 ${last} 30`, preserveAspectRatio: "none"});
  svg.append(shape("polygon", {points: `0,30 ${points.join(" ")} ${last},30`}),
             shape("polyline", {points: points.join(" ")}));
  const caption = make("p", "soft", make("span", "", word("plotSpan", (rates.length * step) / 60)),
                       make("span", "", word("peak", amount(peak))));
  return make("div", "plot", svg, caption);
}

function rateAndPlot(name) {
  const activity = results.activity?.data;
  if (!activity || !Object.hasOwn(activity.series, name)) return [];
  const rates = activity.series[name].map(count => count / activity.step_seconds);
  return [make("p", "rate soft", make("b", "", amount(rates.at(-1))), word("perSecond")),
          plot(rates, activity.step_seconds)];
}

function counterNotes(counter) {
  const notes = counter.skips.slice(-2).map(skip => {
    const range = `${skip.first}–${skip.last}`;
    return make("p", "note soft", word("skipped", range, skip.cause), " · ", moment(skip.at));
  });
  if (counter.open && counter.left === "0") {
    notes.unshift(make("p", "note problem", word("exhausted")));
  } else if (counter.exhausted_at) {
    const tone = new Date(counter.exhausted_at) - Date.now() < SOON_MS ? "warning" : "soft";
    notes.unshift(make("p", `note ${tone}`, word("runsOut", moment(counter.exhausted_at))));
  }
  return notes;
}

function counterRow(counter, warnAt) {
  const tone = !counter.open ? "soft" : counter.left === "0" ? "problem"
    : counter.percent >= warnAt ? "warning" : "roomy";
  const level = make("div", "");
  level.style.width = `${counter.percent}%`;
  const gauge = make("div", `gauge row ${tone}`, make("div", "bar", level),
                     make("span", "", `${counter.percent.toFixed(1)}%`));
  const left = counter.open ? word("left", amount(counter.left)) : word("finished");
  return make("li", "counter", make("span", "mono", counter.counter),
              make("span", "left soft", left), gauge, counterNotes(counter));
}

function seriesCard(series) {
  const badge = series.mode && make("span", "badge", word(series.mode));
  const template = series.template !== series.name && series.template;
  const title = make("div", "", make("h3", "", series.title ?? series.name, badge),
                     template && make("p", "mono soft", template));
  const more = series.counter_count - series.counters.length;
  return make("article", "card", make("div", "summary", title, rateAndPlot(series.name)),
              make("ul", "counters",
                   series.counters.map(counter => counterRow(counter, series.warn_at || 80)),
                   more > 0 && make("li", "note soft", word("moreCounters", amount(more)))));
}

function showSeries() {
  if (!results.status?.data) return;
  const all = [...results.status.data.series];
  if (results.activity?.data?.series["(INCR)"]) {
    all.push({name: "(INCR)", title: word("plainCounters"), counters: []});
  }
  const wanted = byId("filter").value.trim().toLowerCase();
  const found = all.filter(one => `${one.name} ${one.template ?? ""}`.toLowerCase().includes(wanted));
  const more = found.length - SERIES_SHOWN;
  fill(byId("series"), found.slice(0, SERIES_SHOWN).map(seriesCard),
       more > 0 && make("p", "soft", word("moreSeries", amount(more))),
       all.length > 0 && found.length === 0 && make("p", "card soft", word("noMatch")),
       all.length === 0 && make("div", "card", make("p", "", word("noSeries")),
                                make("pre", "well", `bizid series add order '${EXAMPLES.exampleOrder}'`)));
}

// ---- Health, the store, a number and the playground ----

function showHealth() {
  const {error, code} = results.ready ?? {};
  const state = !error ? "ready" : ["stopped", "unreachable"].includes(code) ? code : "notReady";
  byId("health").textContent = results.ready ? word(state) : "";
  byId("health").className = `pill ${error ? "problem" : "ok"}`;
  const trouble = state === "unreachable" ? word("stale") : error ?? results.status?.error;
  byId("trouble").hidden = !trouble;
  byId("trouble").textContent = trouble ?? "";
  byId("version").textContent = results.activity?.data?.version ?? "";
}

function showStore() {
  const marks = {problem: "✕", warning: "!", ok: "✓"};
  const urgency = finding => Object.keys(marks).indexOf(finding.level);
  const {data, error} = results.doctor ?? {};
  const findings = [...(data?.findings ?? [])].sort((a, b) => urgency(a) - urgency(b));
  fill(byId("store"), data && facts([[word("kind"), data.kind], [word("address"), data.address]]),
       error && make("p", "problem", error),
       make("ul", "findings", findings.map(finding =>
         make("li", "", make("b", finding.level, marks[finding.level]),
              make("div", "", make("p", "", finding.message),
                   finding.advice && make("p", "soft", finding.advice))))));
}

function readingFacts(reading) {
  const named = ["date", "serial", "time", "worker", "sequence"].map(key => [word(key), reading[key]]);
  return facts([[word("seriesName"), reading.series], ...Object.entries(reading.params ?? {}), ...named]);
}

function showReading() {
  const {data, error} = results.reading ?? {};
  fill(byId("reading"), error && make("p", "problem", error),
       data?.ambiguous && make("p", "warning", word("ambiguous")),
       data && (data.ambiguous ? data.readings : [data]).map(readingFacts));
}

function showPreview() {
  const {data, error} = results.preview ?? {};
  const summary = data && [
    data.capacity && word("capacity", amount(data.capacity)),
    data.reset === "never" ? word("never") : word("reset", word(`unit ${data.reset}`)),
  ];
  fill(byId("preview"), error && make("pre", "well problem", error),
       data && [make("pre", "well", data.numbers.join("\n")),
                make("p", "soft", present(summary).join(" · ")),
                ...data.warnings.map(warning => make("p", "warning", warning))]);
}

function show() {
  const locked = results.activity?.code === "unauthorized";
  byId("login").hidden = !locked;
  byId("login-error").textContent = locked && token ? word("wrongToken") : "";
  byId("forget").hidden = locked || !token;
  document.querySelector("main").hidden = locked || !results.activity;
  [showHealth, showSeries, showStore, showReading, showPreview].forEach(part => part());
}

function translate() {
  document.documentElement.lang = locale();
  for (const element of document.querySelectorAll("[data-word]")) {
    element.textContent = word(element.dataset.word);
  }
  for (const element of document.querySelectorAll("[data-hint]")) {
    element.placeholder = element.ariaLabel = word(element.dataset.hint);
  }
  show();
}

// ---- Talking to the server ----

async function ask(path, body) {
  try {
    const response = await fetch(path, {
      method: body ? "POST" : "GET",
      headers: token ? {Authorization: `Bearer ${token}`} : {},
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(30000),
    });
    const isJson = response.headers.get("Content-Type").includes("json");
    const data = await (isJson ? response.json() : response.text());
    return response.ok ? {data} : {error: data.detail ?? response.statusText, code: data.code};
  } catch {
    return {error: word("unreachable"), code: "unreachable"};
  }
}

// An answer that a later question has overtaken is dropped.
const latest = {};
async function load(name, path, body) {
  const question = (latest[name] = {});
  const result = await ask(path, body);
  if (latest[name] !== question) return;
  const kept = name === "status" ? results.status?.data : undefined;
  results[name] = {data: kept, ...result};
  show();
}

// A slow answer means a busy store, so the pause grows with it.
function poll(name, path, seconds) {
  let timer;
  const again = async () => {
    const began = performance.now();
    const locked = results.activity?.code === "unauthorized" && name !== "ready";
    if (!document.hidden && !locked) await load(name, path);
    const slowness = Math.min(Math.max((performance.now() - began) / 400, 1), 15);
    const rest = results[name]?.error ? 2000 : seconds * 1000 * slowness;
    clearTimeout(timer);
    timer = setTimeout(again, rest);
  };
  return again;
}

const polls = [
  poll("ready", "readyz", 2),
  poll("activity", "v1/activity", 2),
  poll("status", `v1/status?limit=${COUNTERS_SHOWN}`, 4),
  poll("doctor", "v1/doctor", 60),
];

function preview() {
  const pairs = byId("params").value.split(/\s+/).filter(pair => pair.includes("="));
  load("preview", "v1/preview", {
    template: byId("template").value,
    params: Object.fromEntries(pairs.map(pair => pair.split(/=(.*)/))),
    date: byId("date").value.trim() || null,
  });
}

function refresh() {
  polls.forEach(again => again());
  preview();
}

function useToken(value) {
  token = value;
  if (token) sessionStorage.setItem("token", token); else sessionStorage.removeItem("token");
  byId("token").value = "";
  Object.keys(results).forEach(name => delete results[name]);
  refresh();
}

function onSubmit(id, act) {
  byId(id).addEventListener("submit", event => {
    event.preventDefault();
    act();
  });
}

for (const [name, template] of Object.entries(EXAMPLES)) {
  const button = make("button", "quiet");
  button.type = "button";
  button.dataset.word = name;
  button.addEventListener("click", () => {
    byId("template").value = template;
    byId("params").value = "";
    preview();
  });
  byId("examples").append(button);
}

// A header cannot carry other characters, and no token has them.
onSubmit("login", () => useToken(byId("token").value.trim().replace(/[^!-~]/g, "?")));
onSubmit("lookup", () => {
  load("reading", `v1/parse?${new URLSearchParams({number: byId("number").value.trim()})}`);
});
onSubmit("playground", preview);
byId("playground").addEventListener("input", preview);
byId("filter").addEventListener("input", showSeries);
byId("forget").addEventListener("click", () => useToken(null));
byId("language").addEventListener("click", () => {
  chinese = !chinese;
  localStorage.setItem("language", locale());
  translate();
});
document.addEventListener("visibilitychange", refresh);
translate();
refresh();
