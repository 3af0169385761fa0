"""Runs every benchmark, and prints each row with its target and its peer."""

import json
import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTS), str(TESTS.parent / "protocol" / "python")]

from support.bench import options_parser  # noqa: E402
from support.daemon import BUILD  # noqa: E402


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def line(row):
    text = f"{row['work']:<64} {figure(row.get('value', 0)):>9} {row['unit']:<10}"
    if "target" in row:
        more_is_better = "/s" in row["unit"] or "per second" in row["unit"]
        met = row["value"] >= row["target"] if more_is_better else row["value"] <= row["target"]
        text += f" target {figure(row['target'])} ({'met' if met else 'missed'})"
    if "peer_value" in row:
        text += f"  {row['peer']}: {figure(row['peer_value'])}"
    return text + (f"  [{row['note']}]" if "note" in row else "")


def main():
    parser = options_parser()
    parser.add_argument("--json", type=Path, help="also write the rows to this file")
    parser.add_argument("programs", nargs="*", help="only the benchmarks whose name has one of these texts")
    given = parser.parse_args()
    options = [
        f"--{name}={getattr(given, name)}" for name in ("mesh", "data", "only") if getattr(given, name)
    ]
    options += [
        f"--{name}" for name in ("quick", "no-peers", "profile") if getattr(given, name.replace("-", "_"))
    ]
    commands = {path.name: [path] for path in sorted((BUILD / "bench").glob("bench_*"))}
    commands |= {path.stem: [sys.executable, path] for path in sorted((TESTS / "bench").glob("http_*.py"))}
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}

    rows, failed = [], []
    for name, command in commands.items():
        if given.programs and not any(text in name for text in given.programs):
            continue
        print(f"\n{name}", flush=True)
        with subprocess.Popen(
            [*command, *options], stdout=subprocess.PIPE, text=True, env=environment
        ) as process:
            for text in process.stdout:
                rows.append(json.loads(text))
                print(f"  {line(rows[-1])}", flush=True)
        failed += [name] * (process.returncode != 0)
    print(f"\nOn {', '.join(sorted({row['device'] for row in rows}))}. Targets are for an H100.")
    if given.json:
        given.json.write_text(json.dumps(rows, indent=1) + "\n")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
