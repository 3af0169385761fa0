// Paths are relative, so the console also works under a proxy's prefix. Text from files and from the server
// only ever becomes text nodes.
const KEEP_SECONDS = 86400;
const DEGREES_PER_PIXEL = 0.4;
const DRAFT_MILLISECONDS = 50;
const POLL_MILLISECONDS = 1000;
const HOME = { azimuth: 35, elevation: 24, zoom: 1 };
const SAMPLE = {
  formula: "(sin(x)*cos(y) + sin(y)*cos(z) + sin(z)*cos(x))^2 + ((x*x + y*y + z*z) / 36)^12 / 8 - 0.125",
  domain: [-6.2, -6.2, -6.2, 6.2, 6.2, 6.2],
  resolution: 144,
  store: true,
};

const $ = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const count = (number) => number.toLocaleString("en");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function bytes(size) {
  const power = clamp(Math.floor(Math.log2(size || 1) / 10), 0, 4);
  return `${Number((size / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

// ---- The server

let token = sessionStorage.getItem("token");
let limits = { max_image_side: 4096 };

async function call(path, options = {}) {
  const reply = await fetch(path, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  if (!reply.ok) {
    const problem = await reply.json().catch(() => ({ detail: `The reply was ${reply.status}.` }));
    throw Object.assign(new Error(problem.detail), { status: reply.status });
  }
  return reply;
}

const callForJson = async (path, options) => (await call(path, options)).json();

function notify(text, className = "") {
  Object.assign($("notice"), { textContent: text, className, hidden: !text });
}

function useToken(given) {
  token = given;
  given ? sessionStorage.setItem("token", given) : sessionStorage.removeItem("token");
  $("token").value = "";
  notify("");
  refresh();
  reopen();
}

// ---- The picture

let mesh = null;
let orbit = { ...HOME };
let newestLoad = 0;
let drawing = false;
let wanted = null; // "draft" or "final": what to draw once the present picture has come
let draftScale = 0.5;
let settling;

function renderPath(scale, isDraft) {
  const { clientWidth, clientHeight } = $("stage");
  const pixels = Math.min(scale * devicePixelRatio, limits.max_image_side / Math.max(clientWidth, clientHeight));
  const [low, high] = mesh.bounds;
  const radius = Math.hypot(...high.map((end, axis) => end - low[axis])) / 2 || 1;
  // The server's own fit changes with the elevation, which would make the model swell as it turns.
  const distance = (2.7 * radius * Math.max(1, clientHeight / clientWidth)) / orbit.zoom;
  const query = [
    ["mesh", mesh.id],
    ["width", Math.max(1, Math.floor(clientWidth * pixels))],
    ["height", Math.max(1, Math.floor(clientHeight * pixels))],
    ["camera.azimuth", Number(orbit.azimuth.toFixed(1))],
    ["camera.elevation", Number(orbit.elevation.toFixed(1))],
    ["camera.distance", encodeURIComponent(Number(distance.toPrecision(4)))],
    ["background", "transparent"],
    ...[...$("controls").querySelectorAll("select")].filter((it) => it.selectedIndex).map((it) => [it.name, it.value]),
    ...(isDraft ? [["samples", 1]] : []),
  ];
  return `v1/render?${query.map((pair) => pair.join("=")).join("&")}`;
}

function showCommand() {
  const address = new URL(renderPath(1, false), location.href).href.replaceAll("'", "%27");
  $("curl").textContent = `curl ${token ? '-H "Authorization: Bearer $TOKEN" ' : ""}'${address}' -o view.png`;
  $("copy").textContent = "Copy";
}

async function drawOnce(isDraft) {
  const path = renderPath(isDraft ? draftScale : 1, isDraft);
  const began = performance.now();
  const reply = await call(path, { cache: "no-store" });
  const picture = $("picture");
  const earlier = picture.src;
  picture.src = URL.createObjectURL(await reply.blob());
  await picture.decode();
  URL.revokeObjectURL(earlier);
  picture.hidden = false;
  picture.dataset.path = path;

  const took = performance.now() - began;
  if (isDraft) {
    draftScale = clamp(draftScale * (DRAFT_MILLISECONDS / took) ** 0.25, 0.25, 1);
  }
  const computed = Number(/compute;dur=([\d.]+)/.exec(reply.headers.get("Server-Timing"))?.[1]);
  $("timing").textContent = `${computed.toFixed(1)} ms on ${reply.headers.get("Facetd-Device")}, ${took.toFixed(0)} ms in all`;
}

// One request at a time, always for the newest view, so a slow server falls behind by no more than a picture.
async function draw(quality = "final") {
  if (!mesh) return;
  showCommand();
  wanted = quality;
  if (drawing) return;
  drawing = true;
  while (wanted) {
    const isDraft = wanted === "draft";
    wanted = null;
    await drawOnce(isDraft).catch((problem) => notify(problem.message, "bad"));
  }
  drawing = false;
}

function move({ turn = 0, tilt = 0, zoom = 1 }) {
  orbit = {
    azimuth: (((orbit.azimuth + turn) % 360) + 360) % 360,
    elevation: clamp(orbit.elevation + tilt, -90, 90),
    zoom: clamp(orbit.zoom * zoom, 0.2, 50),
  };
  draw("draft");
  clearTimeout(settling);
  settling = setTimeout(draw, 200);
}

async function load(name, doing, path, options) {
  const thisLoad = ++newestLoad;
  notify(doing);
  try {
    const record = await callForJson(path, options);
    if (thisLoad !== newestLoad) return;
    mesh = record;
    orbit = { ...HOME };
    history.replaceState(null, "", `#${mesh.id}`);
    const size = mesh.bounds[1].map((end, axis) => Number((end - mesh.bounds[0][axis]).toPrecision(3)));
    $("model").textContent = `${name}: ${count(mesh.triangles)} triangles, ${size.join(" × ")} ${mesh.unit ?? ""}`;
    $("welcome").hidden = true;
    $("command").hidden = false;
    notify(mesh.warnings.join("; "));
    move({});
  } catch (problem) {
    if (thisLoad === newestLoad) notify(`${name}: ${problem.message}`, "bad");
  }
}

function upload(file) {
  if (file?.size > limits.max_upload) {
    notify(`${file.name} has ${bytes(file.size)}; the limit is ${bytes(limits.max_upload)} (max-upload)`, "bad");
  } else if (file) {
    load(file.name, `Uploading ${file.name}`, `v1/meshes?ttl=${KEEP_SECONDS}`, { method: "POST", body: file });
  }
}

// The address names the mesh, so that a reload or a link shows it again.
function reopen() {
  const id = /^#([0-9a-f]+)$/.exec(location.hash)?.[1];
  if (id && id !== mesh?.id) load(id.slice(0, 8), "Opening", `v1/meshes/${id}`);
}

// ---- The panels

const definitions = (pairs) =>
  Object.entries(pairs).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);

function describeDevice({ name, memory, running, workers, cached, evictions }) {
  const facts = {
    Memory: `${bytes(memory.used)} of ${bytes(memory.limit)}`,
    "Busy workers": `${running} of ${workers}`,
    Cached: `${count(cached)}, ${count(evictions)} evicted`,
  };
  const bar = element("progress", { value: memory.used / memory.limit });
  return element("article", {}, element("strong", {}, name), bar, element("dl", {}, ...definitions(facts)));
}

function describeJob({ id, kind, state, progress, error }) {
  const title = element("span", {}, `${kind} `, element("code", { className: "faint" }, id.slice(0, 6)));
  const label = element("span", { className: { done: "good", failed: "bad" }[state] ?? "faint" }, state);
  return element(
    "article",
    { title: id },
    element("div", { className: "row" }, title, label),
    state === "running" ? element("progress", { value: progress }) : "",
    error ? element("small", { className: "faint" }, error.detail) : "",
  );
}

function showStatus({ version, devices, queue, memory, sessions, store }) {
  $("version").textContent = version;
  $("devices").replaceChildren(...devices.map(describeDevice));
  $("queue").replaceChildren(...definitions({
    Running: count(queue.running),
    Waiting: `${count(queue.waiting)} of ${count(queue.capacity)}`,
    Asynchronous: count(queue.async),
    Ended: count(queue.ended),
    "Host memory": `${bytes(memory.used)} of ${bytes(memory.limit)}`,
  }));
  $("store").replaceChildren(...definitions({
    Meshes: count(store.meshes),
    Arrays: count(store.arrays),
    Scenes: count(store.scenes),
    "Worlds, canvases": count(sessions),
    Disk: bytes(store.bytes) + (store.quota ? ` of ${bytes(store.quota)}` : ""),
  }));
}

// Those that run come first: behind a long backlog they are far from the newest.
async function showJobs() {
  const remark = (text) => [element("span", { className: "faint" }, text)];
  const shown = await Promise.all(["state=running&limit=8", "limit=8"].map((query) => callForJson(`v1/jobs?${query}`))).then(
    (pages) => {
      const jobs = new Map(pages.flatMap((page) => page.jobs).map((job) => [job.id, job]));
      return jobs.size ? [...jobs.values()].map(describeJob) : remark("None");
    },
    (problem) => remark(problem.message),
  );
  $("jobs").replaceChildren(...shown);
}

async function refresh() {
  const showHealth = (textContent, className) => Object.assign($("health"), { textContent, className });
  try {
    const status = await callForJson("v1/status");
    limits = status.limits;
    status.ready ? showHealth("Ready", "good") : showHealth("Stopping", "bad");
    $("sign-in").hidden = true;
    showStatus(status);
    await showJobs();
  } catch (problem) {
    const needsToken = problem.status === 401;
    const refusal = token ? "The token is not known" : "A token is needed";
    showHealth(needsToken ? refusal : problem.status ? problem.message : "Not reachable", "bad");
    $("sign-in").hidden = !needsToken;
    for (const panel of ["devices", "queue", "store", "jobs"]) $(panel).replaceChildren();
  }
  $("sign-out").hidden = !token;
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MILLISECONDS);
}

// ---- Events

function handle(target, type, listener) {
  const handler = (event) => {
    event.preventDefault();
    listener(event);
  };
  target.addEventListener(type, handler, { passive: false });
}

handle($("sign-in"), "submit", () => useToken($("token").value.trim()));
handle($("sign-out"), "click", () => useToken(null));
handle($("open"), "click", () => $("file").click());
handle($("file"), "change", ({ target }) => {
  upload(target.files[0]);
  target.value = "";
});
handle($("sample"), "click", () => {
  const body = JSON.stringify({ ...SAMPLE, ttl: KEEP_SECONDS });
  load("Gyroid", "Meshing a formula", "v1/tessellate/isosurface", { method: "POST", body });
});
handle(document, "dragover", () => $("stage").classList.add("awaiting-drop"));
handle(document, "dragleave", () => $("stage").classList.remove("awaiting-drop"));
handle(document, "drop", (event) => {
  $("stage").classList.remove("awaiting-drop");
  upload(event.dataTransfer.files[0]);
});

for (const select of $("controls").querySelectorAll("select")) handle(select, "change", () => draw());
handle($("reset"), "click", () => {
  orbit = { ...HOME };
  draw();
});
handle($("copy"), "click", () => {
  // navigator.clipboard is missing on plain HTTP beyond localhost, which is how many nodes are reached.
  getSelection().selectAllChildren($("curl"));
  if (document.execCommand("copy")) $("copy").textContent = "Copied";
});

let grip = null; // where the pointer was last, while it drags
handle($("picture"), "pointerdown", (event) => {
  $("stage").focus({ focusVisible: false });
  $("picture").setPointerCapture(event.pointerId);
  grip = event;
});
handle($("picture"), "lostpointercapture", () => (grip = null));
handle($("picture"), "pointermove", (event) => {
  if (event.pointerId !== grip?.pointerId) return;
  move({ turn: (grip.clientX - event.clientX) * DEGREES_PER_PIXEL, tilt: (event.clientY - grip.clientY) * DEGREES_PER_PIXEL });
  grip = event;
});
handle($("picture"), "wheel", (event) => move({ zoom: Math.exp(-event.deltaY / 1000) }));

const KEYS = {
  ArrowLeft: { turn: 10 },
  ArrowRight: { turn: -10 },
  ArrowUp: { tilt: -10 },
  ArrowDown: { tilt: 10 },
  "+": { zoom: 1.2 },
  "-": { zoom: 1 / 1.2 },
};
$("stage").addEventListener("keydown", (event) => {
  if (mesh && KEYS[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    move(KEYS[event.key]);
  }
});

addEventListener("hashchange", reopen);
new ResizeObserver(() => move({})).observe($("stage"));
poll();
reopen();
