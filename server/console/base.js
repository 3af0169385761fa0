// The console's scripts are joined into one module, in the order of console.c.
//
// Paths are relative, so the console also works under a proxy's prefix. Text from files and from the server
// only ever becomes text nodes.
const KEEP_SECONDS = 86400;

const $ = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const remark = (text) => element("span", { className: "faint" }, text);
const definitions = (pairs) =>
  Object.entries(pairs).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);

function bytes(size) {
  const power = clamp(Math.floor(Math.log2(size || 1) / 10), 0, 4);
  return `${Number((size / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function notify(text, className = "") {
  Object.assign($("notice"), { textContent: text, className, hidden: !text });
}

function complain(problem) {
  if (problem.name !== "AbortError") notify(problem.message, "bad");
}

// ---- The server

let token = sessionStorage.getItem("token");
let limits = { max_image_side: 4096, max_frames: 3600 };

// Parameters that are undefined or empty are left out.
function pathOf(route, parameters) {
  const escape = (value) => encodeURIComponent(value).replaceAll("%2C", ",").replaceAll("'", "%27");
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== "");
  return `v1/${route}?${given.map(([name, value]) => `${name}=${escape(value)}`).join("&")}`;
}

async function call(path, options = {}) {
  const reply = await fetch(path, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  if (!reply.ok) {
    const problem = await reply.json().catch(() => ({ detail: `The reply was ${reply.status}.` }));
    throw Object.assign(new Error(problem.detail), { status: reply.status });
  }
  return reply;
}

const callForJson = async (path, options) => (await call(path, options)).json();

async function showBlob(image, blob) {
  const earlier = image.src;
  image.src = URL.createObjectURL(blob);
  URL.revokeObjectURL(earlier);
  await image.decode();
}

// ---- Subjects: what can be shown. Each has a `name`, a `hash` for the address bar, the parameters that name
// its `geometry`, and the record of its `mesh` or `scene`.

// The store keeps no file names, so the tab remembers those of its own uploads.
const rememberName = (id, name) => sessionStorage.setItem(`name ${id}`, name);
const recallName = (id) => sessionStorage.getItem(`name ${id}`);

const meshSubject = (mesh) => ({
  name: recallName(mesh.id) ?? ((mesh.parts.length === 1 && mesh.parts[0].name) || mesh.id.slice(0, 8)),
  hash: `#${mesh.id}`,
  geometry: { mesh: mesh.id },
  mesh,
});

const sceneSubject = (scene) => ({
  name: scene.name,
  hash: `#scene=${encodeURIComponent(scene.name)}`,
  // A value that starts with a quote is read as JSON.
  geometry: { scene: scene.name.startsWith('"') ? JSON.stringify(scene.name) : scene.name },
  scene,
});
