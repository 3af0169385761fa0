"""A private daemon, which ends with its client."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
import weakref
from typing import IO, Any

from .client import Client
from .errors import unreachable

# Runs the daemon until a line or an end comes on stdin, and then removes its folder, $0. The end comes even
# if Python is killed, so nothing is left behind.
SUPERVISOR = """
exec 3<&0
"$@" 3<&- & daemon=$!
{ read -r line <&3; kill "$daemon"; } & watcher=$!
wait "$daemon"
kill "$watcher" 2>/dev/null
rm -rf "$0"
"""


def _stop(process: subprocess.Popen[bytes], log: IO[bytes], owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child
        process.communicate(b"\n")
        log.close()


class LocalClient(Client):
    def __init__(self, binary: str, settings: dict[str, Any]) -> None:
        folder = tempfile.mkdtemp(prefix="facetd-")
        path = f"{folder}/socket"
        super().__init__(f"unix:{path}")
        settings = {"state_dir": f"{folder}/state", "log_requests": "none", **settings}
        texts = {
            name: str(value).lower() if isinstance(value, bool) else value for name, value in settings.items()
        }
        flags = [f"--{name.replace('_', '-')}={text}" for name, text in texts.items()]
        self._log = tempfile.TemporaryFile()
        # In a session of its own, so that interrupting a notebook's cell does not end it.
        process = subprocess.Popen(
            ["sh", "-c", SUPERVISOR, folder, binary, f"--listen={self.address}", *flags],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )
        self._stop = weakref.finalize(self, _stop, process, self._log, os.getpid())
        try:
            while not self._is_serving(path):
                if process.poll() is not None:
                    raise unreachable(f"{binary} did not start:\n{self.log()}")
                time.sleep(0.005)
        except BaseException:
            self.close()
            raise

    def _is_serving(self, path: str) -> bool:
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
            probe.connect(path)
            probe.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
            return bool(probe.recv(4096))
        return False

    def log(self) -> str:
        """What the daemon has logged so far."""
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def close(self) -> None:
        """Ends the daemon, and deletes what it stored. Results stay valid."""
        super().close()
        self._stop()


def local(**settings: Any) -> LocalClient:
    """Starts a private daemon on a Unix socket, and returns its client.

    The program is $FACETD_BINARY, or the facetd on the PATH. Keyword arguments are its settings, with _ for
    -, such as `device="cpu"`.
    """
    name = os.environ.get("FACETD_BINARY") or "facetd"
    binary = shutil.which(name)
    if not binary:
        raise unreachable(f"there is no program {name!r}; install facetd, or set FACETD_BINARY to its path")
    return LocalClient(binary, settings)
