"""The config file and the token file, as editors save them: the right values, or a refusal that says why."""

import subprocess

import pytest

from support.daemon import BUILD

CONFIG = "# settings\nmax-queue = 1500\nfleet = blue # a note\n"
TOKENS = "# tokens\nfirst read\nsecond run\n"
SAVED = {
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "CRLF and a mark": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "joined files": lambda text: b"".join(line.encode("utf-8-sig") for line in text.splitlines(True)),
    "a long comment": lambda text: (text + "#" + " " * 50_000 + "max-queue = 7").encode(),
}
REFUSED = {
    "UTF-16": (lambda text: text.encode("utf-16"), "UTF-16"),
    "UTF-16 with no mark": (lambda text: text.encode("utf-16-be"), "UTF-16"),
    "mixed line ends": (
        lambda text: text.replace("\n", "\r", 1).encode(),
        "line 1: there is a carriage return",
    ),
    "an endless line": (lambda text: (text + "#" * 200_000).encode(), "line 4: it has 200000 bytes"),
}


@pytest.fixture
def check(tmp_path):
    def run(flag, content):
        (tmp_path / "file").write_bytes(content)
        command = [BUILD / "facetd", "check-config", flag, tmp_path / "file"]
        return subprocess.run(command, capture_output=True, text=True, errors="replace")

    return run


@pytest.mark.parametrize("way", SAVED)
def test_a_config_gives_its_values(check, way):
    printed = check("--config", SAVED[way](CONFIG)).stdout
    assert "max-queue = 1500\n" in printed and "fleet = blue\n" in printed


@pytest.mark.parametrize(
    "content", [SAVED["CR"](TOKENS), b"first\r read\nsecond\r\trun", b"second run\r\r\nfirst read"]
)
def test_tokens_keep_their_roles(start_daemon, tmp_path, content):
    (tmp_path / "tokens").write_bytes(content)
    api = start_daemon(token_file=tmp_path / "tokens").api
    statuses = [
        api.get("/v1/scenes", headers={"Authorization": f"Bearer {token}"}).status
        for token in ("first", "second", "read")
    ]
    assert statuses == [403, 200, 401]


@pytest.mark.parametrize("way", REFUSED)
@pytest.mark.parametrize(
    ("flag", "text"), [("--config", CONFIG), ("--token-file", TOKENS)], ids=["config", "tokens"]
)
def test_a_refusal_names_the_cause(check, flag, text, way):
    save, words = REFUSED[way]
    outcome = check(flag, save(text))
    assert outcome.returncode != 0 and words in outcome.stderr


@pytest.mark.parametrize("length", [5000, 50_000])
def test_a_long_value_is_not_cut_short(check, length):
    assert "allowed-hosts is too long" in check("--config", b"allowed-hosts = " + b"a" * length).stderr


@pytest.mark.parametrize(
    ("value", "words"), [('"a # b"', "quotes must close"), ("a\xa0# note", "no-break space")]
)
def test_a_value_that_is_not_what_it_looks_is_refused(check, value, words):
    assert words in check("--config", f"allowed-hosts = {value}\n".encode()).stderr
