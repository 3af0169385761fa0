"""What the build needs, and how it chooses a CUDA compiler. The compilers here are only scripts."""

import os
import re
import shutil
import subprocess

import pytest

from support.daemon import ROOT

pytestmark = pytest.mark.skipif(not (ROOT / "Makefile").exists(), reason="this is a bundle, with no sources")

TOO_OLD = "echo \"nvcc fatal   : Value 'c++20' is not defined for option 'std'\" >&2; exit 1"
UP_TO_HOPPER = "[ $1 != --list-gpu-code ] || echo sm_70 sm_75 sm_80 sm_86 sm_90"
BLACKWELL = UP_TO_HOPPER.replace("sm_90", "sm_90 sm_100 sm_120")


@pytest.fixture
def plan(tmp_path):
    """What make would do, given the nvcc on the PATH and the one in the toolkit's folder."""

    def run(on_path, in_toolkit, *switches):
        for folder, script in (("path", on_path), ("toolkit/bin", in_toolkit)):
            (tmp_path / folder).mkdir(parents=True)
            if script:
                (tmp_path / folder / "nvcc").write_text(f"#!/bin/sh\n{script}\n")
                (tmp_path / folder / "nvcc").chmod(0o755)
        for tool in ("cc", "find", "grep", "mkdir", "pkg-config"):
            (tmp_path / "path" / tool).symlink_to(shutil.which(tool))
        command = [shutil.which("make"), "-n", f"BUILD={tmp_path}/build", f"CUDA_TOOLKIT={tmp_path}/toolkit"]
        environment = {"PATH": os.fspath(tmp_path / "path")}
        done = subprocess.run(
            [*command, *switches], cwd=ROOT, env=environment, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    return run


def test_an_old_nvcc_is_passed_over_for_the_toolkits(plan):
    commands = plan(TOO_OLD, BLACKWELL)
    assert "toolkit/bin/nvcc -std=c++20" in commands and "path/nvcc" not in commands
    assert "code=sm_100" in commands and "code=sm_120" in commands


def test_only_the_cards_that_nvcc_offers_are_built_for(plan):
    commands = plan(UP_TO_HOPPER, BLACKWELL)
    assert "path/nvcc -std=c++20" in commands
    assert "code=sm_90" in commands and "code=compute_90" in commands and "sm_100" not in commands


@pytest.mark.parametrize("nvcc, why", [(TOO_OLD, "is not defined for option"), (None, "there is no nvcc")])
def test_without_a_usable_nvcc_it_builds_for_the_cpu_and_says_why(plan, nvcc, why):
    commands = plan(nvcc, None)
    assert "CPU alone" in commands and why in commands and "-gencode" not in commands


def test_asking_for_cuda_without_it_is_an_error(plan):
    assert "CUDA=1, but" in plan(TOO_OLD, None, "CUDA=1")


def test_nothing_needs_jansson_2_14():
    """Ubuntu 22.04 has 2.13, which lacks the calls that take a key's length."""
    newer = re.compile(r"json_object_(getn|setn|deln|keylen|iter_key_len)")
    sources = [path for folder in ("protocol", "server") for path in (ROOT / folder).rglob("*.[ch]")]
    assert sources and [path for path in sources if newer.search(path.read_text())] == []
