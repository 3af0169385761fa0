"""Certificates for 127.0.0.1, and a client that trusts one."""

import http.client
import ssl
import subprocess
from pathlib import Path

from support.client import Client

OPTIONS = (
    "-x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 "
    "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
)


def make_certificate(directory: Path, name: str) -> tuple[Path, Path]:
    certificate, key = directory / f"{name}.crt", directory / f"{name}.key"
    subprocess.run(
        ["openssl", "req", *OPTIONS.split(), "-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    return certificate, key


def secure_client(port: int, certificate: Path) -> Client:
    client = Client(port)
    context = ssl.create_default_context(cafile=certificate)
    client.connection = http.client.HTTPSConnection("127.0.0.1", port, context=context)
    return client
