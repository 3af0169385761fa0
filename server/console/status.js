// ---- The panels that tell how the node is.

const POLL_MILLISECONDS = 1000;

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

function showStatus({ version, devices, queue, memory, sessions, store, picture_cache: cache }) {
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
    "Cached pictures": `${count(cache.pictures)}, ${bytes(cache.bytes)}`,
    Disk: bytes(store.bytes) + (store.quota ? ` of ${bytes(store.quota)}` : ""),
  }));
}

// Those that run come first: behind a long backlog they are far from the newest.
async function showJobs() {
  const shown = await Promise.all(["state=running&limit=8", "limit=8"].map((query) => callForJson(`v1/jobs?${query}`))).then(
    (pages) => {
      const jobs = new Map(pages.flatMap((page) => page.jobs).map((job) => [job.id, job]));
      return jobs.size ? [...jobs.values()].map(describeJob) : [remark("None")];
    },
    (problem) => [remark(problem.message)],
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
    followStore(status.store);
    await showJobs();
  } catch (problem) {
    const needsToken = problem.status === 401;
    const refusal = token ? "The token is not known" : "A token is needed";
    showHealth(needsToken ? refusal : problem.status ? problem.message : "Not reachable", "bad");
    $("sign-in").hidden = !needsToken;
    for (const panel of ["devices", "queue", "store", "jobs", "meshes", "scenes"]) $(panel).replaceChildren();
    listedStore = null;
  }
  $("sign-out").hidden = !token;
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MILLISECONDS);
}

function useToken(given) {
  token = given;
  given ? sessionStorage.setItem("token", given) : sessionStorage.removeItem("token");
  $("token").value = "";
  notify("");
  refresh();
  reopen();
}
