"""Has schemathesis make valid and invalid requests from protocol/openapi.json. None may get a 5xx."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

from soak.mix import fresh_daemon, options, prepare
from support.daemon import ROOT
from support.watching import metrics

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Small limits keep the largest valid jobs short.
LIMITS = {
    "max_image_side": 64,
    "max_frames": 4,
    "max_triangles": 100_000,
    "host_memory": "512M",
    "device_memory": "64M",
}


def main() -> None:
    given = options(__doc__, examples=100, seed=1).parse_args()
    with fresh_daemon(log_requests="failed", drain_timeout=0, **LIMITS) as daemon:
        prepare(daemon.api)
        mesh = daemon.api.get("/v1/meshes").json()["meshes"][0]["id"]
        folder = daemon.log_path.parent
        command: list[str | Path] = [
            *(Path(sys.executable).with_name("schemathesis"), "run", ROOT / "protocol" / "openapi.json"),
            *(
                f"--url={daemon.api.url}",
                f"--checks={CHECKS}",
                f"--max-examples={given.examples}",
                f"--seed={given.seed}",
            ),
            *("--request-timeout=120", "--suppress-health-check=all", "--warnings=off", "--no-shrink"),
        ]
        verdict = subprocess.run(
            command,
            cwd=folder,
            env={
                **daemon.environment,
                "SCHEMATHESIS_HOOKS": "soak.schema_hooks",
                "SOAK_MESH": mesh,
                "PYTHONPATH": str(ROOT / "tests"),
            },
        )
        classes: Counter[str] = Counter()
        for name, count in metrics(daemon.api.another()).items():
            if name.startswith("http_requests_total"):
                classes[name.split('status="')[1][0] + "xx"] += int(count)
    print(f"replies: {dict(sorted(classes.items()))}")
    assert verdict.returncode == 0 and not classes["5xx"]


if __name__ == "__main__":
    main()
