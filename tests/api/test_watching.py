"""Metrics, the example alerts and the log."""

import json
import re
import shutil
import subprocess

import pytest

from support.client import Client
from support.daemon import BUILD, ROOT
from support.watching import eventually, metrics

TRIANGLE = b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
ALERTS = ROOT / "config" / "prometheus-alerts.yml"
needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")


@pytest.fixture
def used(start_daemon):
    """A client of a daemon that has drawn three pictures, in three ways, and refused two requests."""
    api = start_daemon().api
    size = {"width": 16, "height": 16}
    api.get("/v1/render", mesh=api.upload(TRIANGLE), **size).ok()
    api.post("/v1/render", TRIANGLE, **size).ok()
    job = api.post("/v1/render", TRIANGLE, headers={"Prefer": "respond-async"}, **size).json()["id"]
    api.get(f"/v1/jobs/{job}", wait=60).ok()
    api.post("/v1/render", TRIANGLE, width=0).problem(400)
    api.get("/some/path").problem(404)
    return api


def test_metrics_count_what_happened(used):
    seen = metrics(used)
    expected = {
        'jobs_total{kind="render",outcome="done"}': 3,
        'jobs_total{kind="render",outcome="invalid_parameter"}': 1,
        'job_stage_seconds_count{kind="render",stage="queue"}': 3,
        'job_stage_seconds_bucket{kind="render",stage="compute",le="+Inf"}': 3,
        'http_requests_total{operation="render",status="202"}': 1,
        'http_requests_total{operation="none",status="404"}': 1,
        'http_request_seconds_count{operation="render"}': 3,
        'errors_total{code="not_found"}': 1,
        'errors_total{code="internal"}': 0,
        'store_items{collection="meshes"}': 1,
        "http_received_bytes_total": 4 * len(TRIANGLE),
        "http_connections": 1,
        "queue_waiting": 0,
        "async_jobs": 0,
        "ready": 1,
    }
    assert {name: seen[name] for name in expected} == expected
    assert seen['job_stage_seconds_sum{kind="render",stage="compute"}'] > 0
    memory = used.get("/v1/status").json()["devices"][0]["memory"]
    assert seen['device_memory_used_bytes{device="0"}'] == memory["used"] > 0


@needs_promtool
def test_promtool_accepts_the_metrics_and_the_alerts(used):
    subprocess.run(["promtool", "check", "metrics"], input=used.get("/metrics").ok().body, check=True)
    subprocess.run(["promtool", "check", "rules", ALERTS], check=True)
    subprocess.run(
        ["promtool", "check", "config", "--syntax-only", ALERTS.with_name("prometheus.yml")], check=True
    )


def test_alerts_and_the_manual_name_real_metrics(used):
    families = set(re.findall(r"# TYPE facetd_(\w+)", used.get("/metrics").body.decode()))
    assert {
        name.removesuffix("_bucket") for name in re.findall(r"facetd_(\w+)", ALERTS.read_text())
    } <= families
    manual = (ROOT / "docs" / "monitoring.md").read_text()
    assert [name for name in families if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("device, unusable", [("auto", 1), ("cpu", 0)])
def test_a_card_with_no_driver_is_a_warning_and_an_alert(start_daemon, tmp_path, device, unusable):
    """The daemon sees a bus with a GPU, that card's audio function, and another maker's display."""
    for slot, numbers in enumerate([("0x10de", "0x030200"), ("0x10de", "0x040300"), ("0x1a03", "0x030000")]):
        (tmp_path / "bus" / str(slot)).mkdir(parents=True)
        for name, number in zip(("vendor", "class"), numbers, strict=True):
            (tmp_path / "bus" / str(slot) / name).write_text(f"{number}\n")
    on_that_bus = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount --bind "$0" /sys/bus/pci/devices && exec "$@"',
        tmp_path / "bus",
    ]
    if subprocess.run([*on_that_bus, "true"], capture_output=True).returncode != 0:
        pytest.skip("a mount namespace cannot be made here")
    daemon = start_daemon(program=[*on_that_bus, BUILD / "facetd"], device=device)
    if 'kind="cuda"' in daemon.api.get("/metrics").body.decode():
        pytest.skip("this machine's GPU works")
    assert metrics(daemon.api)["unusable_gpus"] == unusable
    assert daemon.log().count("warning an NVIDIA card") == unusable


@needs_promtool
def test_the_alert_for_an_unusable_gpu_fires(tmp_path):
    expected = [
        {"labels": 'ALERTS{alertname="FacetdGpuUnusable",alertstate="firing",severity="page"}', "value": 1}
    ]
    trial = {
        "input_series": [{"series": "facetd_unusable_gpus", "values": "1 1"}],
        "promql_expr_test": [{"expr": "ALERTS", "eval_time": "1m", "exp_samples": expected}],
    }
    (tmp_path / "trial.yml").write_text(
        json.dumps({"rule_files": [str(ALERTS)], "tests": [{"interval": "1m", **trial}]})
    )
    subprocess.run(["promtool", "test", "rules", tmp_path / "trial.yml"], check=True)


def request_lines(daemon):
    daemon.stop()
    return re.findall(r" info request (.*)", daemon.log())


def test_each_request_has_one_line_and_an_id(start_daemon):
    daemon = start_daemon()
    upload = daemon.api.post("/v1/meshes", TRIANGLE, ttl=5)
    chosen = daemon.api.get("/v1/scenes/a%0Ab", headers={"X-Request-Id": "trace-7"})
    unfit = daemon.api.get("/healthz", headers={"X-Request-Id": "x status=500"})
    ids = [reply.headers["X-Request-Id"] for reply in (upload, chosen, unfit)]
    assert ids[1] == "trace-7" and " " not in ids[2] and ids[0] != ids[2]
    assert [re.sub(r"ms=\d+\.\d{3}", "ms", line) for line in request_lines(daemon)] == [
        f"id={ids[0]} client=127.0.0.1 status=201 ms in={len(TRIANGLE)} "
        f"out={len(upload.body)} POST /v1/meshes?ttl=5",
        f"id=trace-7 client=127.0.0.1 status=404 error=not_found ms in=0 "
        f"out={len(chosen.body)} GET /v1/scenes/a%0Ab",
        f"id={ids[2]} client=127.0.0.1 status=200 ms in=0 out={len(unfit.body)} GET /healthz",
    ]


@pytest.mark.parametrize("which, count", [("failed", 1), ("none", 0)])
def test_fewer_lines_on_request(start_daemon, which, count):
    daemon = start_daemon(log_requests=which)
    daemon.api.get("/healthz").ok()
    daemon.api.get("/nothing").problem(404)
    assert len(request_lines(daemon)) == count


def test_under_journald_lines_have_a_priority_and_no_time(start_daemon):
    daemon = start_daemon(environment={"JOURNAL_STREAM": "1:2"})
    assert re.search(r"^<6>facetd \S+ is listening", daemon.log(), re.MULTILINE)


def test_a_log_that_nobody_reads_holds_up_nothing(tmp_path):
    command = [BUILD / "facetd", "--listen=127.0.0.1:0", f"--state-dir={tmp_path}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            listening = next(line for line in process.stderr if "listening" in line)
            api = Client(int(re.search(r":(\d+) with", listening)[1]))

            def lines_dropped():
                for _ in range(500):
                    api.get("/" + "a" * 400).problem(404)
                return metrics(api)["log_dropped_lines_total"]

            eventually(lines_dropped)
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()
