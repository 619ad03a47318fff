// The list of all series, and the page of one.

const TRACK_FIELDS = ["suite", "variant", "machine", "branch"];

/** A step back to the old level is neither good news nor bad. */
const kindOf = ({ verdict, recovery }) => (recovery ? "recovery" : verdict.replace("changed", "change"));
const toneOfChange = (change) =>
  ({ confirmed: change.recovery ? "plain" : toneOf(change.verdict), suspected: "warn" })[change.status] || "plain";

function changeBadge(change) {
  const words = [formatChange(change.size), change.status !== "confirmed" && change.status, change.gradual && "gradual", kindOf(change)];
  return badge(change.recovery ? "" : change.verdict, words.filter(Boolean).join(" "), toneOfChange(change));
}

const STATES = {
  regression: ["Last change: regression", (row) => row.status && kindOf(row) === "regression"],
  improvement: ["Last change: improvement", (row) => row.status && kindOf(row) === "improvement"],
  suspected: ["Suspected step", (row) => row.status === "suspected"],
  noisy: ["Too noisy to judge", (row) => row.too_noisy],
  missing: ["Not in the latest run", (row) => !row.current],
};

VIEWS.search = async () => {
  const rows = [...(await allSeries()).values()];
  const weight = (row) => (STATES.regression[1](row) ? 1e13 : 0) + (row.changed_at || 0);
  rows.sort((a, b) => weight(b) - weight(a) || NAMES.compare(a.name, b.name));
  const state = {
    label: "Any state", key: "state", keeps: (row, name) => STATES[name][1](row),
    options: Object.entries(STATES).map(([name, [label]]) => [name, label]),
  };
  const table = dataTable(rows, [
    { title: "Series", cell: seriesLink, order: (row) => `${row.name} ${row.metric}` },
    { title: "Where", cell: (row) => row.track.name, order: (row) => row.track.name },
    {
      title: "Latest", number: true, order: (row) => row.last_value,
      cell: (row) => [formatValue(row.last_value, row.unit), !row.current && el("small", {}, "not in the latest run")],
    },
    { title: "Last change", cell: (row) => row.status && changeBadge(row), order: (row) => row.size },
    { title: "Since", number: true, cell: (row) => formatDay(row.changed_at), order: (row) => row.changed_at },
    {
      title: "Noise", number: true, order: (row) => row.noise,
      cell: (row) => [formatShare(row.noise), row.too_noisy && el("small", {}, "too noisy to judge")],
    },
    { title: "Runs", number: true, cell: (row) => row.runs, order: (row) => row.runs },
  ], {
    text: (row) => [row.name, row.metric, row.series_id, ...TRACK_FIELDS.map((field) => row.track[field])].join(" "),
    noun: ["series", "series"],
    filters: [
      state,
      ...filterBy("Any metric", "metric", rows, (row) => row.metric),
      ...TRACK_FIELDS.flatMap((field) => filterBy(`Any ${field}`, field, rows, (row) => row.track[field])),
    ],
  });
  return { title: "Series", nodes: [el("h1", {}, "Series"), table] };
};

/** The same measure in tracks that differ from this one in `field` alone. */
const siblings = (all, series, field) =>
  [...all.values()].filter((other) =>
    other !== series && other.name === series.name && other.metric === series.metric && other.unit === series.unit &&
    TRACK_FIELDS.every((name) => name === field || other.track[name] === series.track[name]));

const changeColumns = (unitOf) => [
  { title: "Change", cell: changeBadge, order: (row) => row.size },
  { title: "Interval", number: true, cell: (row) => formatRange(row.size_low, row.size_high) },
  { title: "Before", number: true, cell: (row) => formatValue(row.before, unitOf(row)) },
  { title: "After", number: true, cell: (row) => formatValue(row.after, unitOf(row)) },
  { title: "Since", number: true, cell: (row) => formatDay(row.started_at), order: (row) => row.started_at },
  { title: "Commits", number: true, cell: commitRange },
];

function seriesControls(chart, points, overlays, field) {
  const reopen = (key) => (value) => (remember({ [key]: value, from: "", to: "" }), route(true));
  const zoom = (label, count) => el("button", { onclick: () => chart.showLast(count) }, label);
  const choices = overlays.map((name) => [name, `Overlay other ${name === "branch" ? "branches" : `${name}s`}`]);
  const overlay = menu("Overlay", "overlay", [["none", "No overlay"], ...choices], reopen("overlay"));
  overlay.value = field;
  return el("div.controls", {},
    [30, 90, 365].filter((count) => count < points.length).map((count) => zoom(`Last ${count}`, count)),
    zoom("All runs", Infinity),
    menu("Horizontal axis", "x", [["", "By time"], ["run", "By run"]], reopen("x")),
    overlays.length > 0 && overlay,
    el("span.dim", {}, "Drag to zoom. The address keeps this view."));
}

VIEWS.series = async (query) => {
  const all = await allSeries();
  const series = all.get(query.get("series"));
  if (!series) throw new Error("This series is not on the site. Its runs were withdrawn, or its branch is old.");
  const overlays = ["machine", "variant", "branch"].filter((name) => siblings(all, series, name).length);
  const field = [query.get("overlay") || "machine"].find((name) => overlays.includes(name)) || "none";
  const shown = [series, ...(field === "none" ? [] : siblings(all, series, field))];
  const [histories, trackChanges] = await Promise.all([Promise.all(shown.map(readHistory)), changesOf(series.track)]);
  const label = ({ track }) => track[field === "none" ? "machine" : field];
  const lines = shown.map((one, at) => ({ series: one, points: histories[at], label: label(one) }));
  const [points] = histories;
  if (!points.length) throw new Error("This series has no values.");
  const changes = trackChanges.filter((change) => change.series_id === series.series_id);
  const chart = historyChart(lines, changes, { evenly: query.get("x") === "run", shared: true });
  const incident = (row) => row.incident_id && el("a", { href: address({ incident: row.incident_id }) }, row.incident_id);
  const direction = series.better ? `${series.better} is better` : "better direction unknown";
  return {
    title: series.name,
    tab: "search",
    drawn: () => chart.start(...["from", "to"].map((key) => Number(query.get(key) ?? NaN))),
    nodes: [
      el("h1", {}, series.name),
      el("p.dim", {}, [series.metric, direction, ...TRACK_FIELDS.map((name) => `${name} ${series.track[name]}`)].join(" · ")),
      el("div.tiles", {},
        tile(series.current ? "latest value" : "last value (not in the latest run)", formatValue(points.at(-1).value, series.unit)),
        series.status && tile(`${series.status} ${kindOf(series)}`, formatChange(series.size), toneOfChange(series)),
        tile("noise between runs", formatShare(series.noise)),
        tile(series.too_noisy ? "smallest step it can show: too noisy" : "smallest step it can show",
          formatShare(series.smallest_change), series.too_noisy ? "warn" : ""),
        tile("points", points.length.toLocaleString("en"))),
      seriesControls(chart, points, overlays, field),
      el("div.card", {}, chart.nodes),
      changes.length > 0 && [
        el("h2", {}, "Changes"),
        dataTable(changes.toReversed(), [...changeColumns(() => series.unit), { title: "Incident", cell: incident }]),
      ],
      el("details", {}, el("summary", {}, "Every value, newest first"), dataTable(points.toReversed(), [
        { title: "Measured", cell: (point) => formatTime(point.started_at), order: (point) => point.started_at },
        { title: "Commit", cell: (point) => commitLink(point.commit) },
        { title: "Run", cell: (point) => el("code", {}, point.runs.join(" ")) },
        { title: "Value", number: true, cell: (point) => formatValue(point.value, series.unit), order: (point) => point.value },
      ])),
    ],
  };
};
