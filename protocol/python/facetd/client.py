"""The client. Its method for each route is generated, in routes.py; here is what those methods call."""

import math
import os
import re
import secrets
import ssl
import time
import warnings
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import quote

import numpy as np
from numpy.typing import DTypeLike

from . import files
from .cuda import CudaArray, Gpu, current_gpu, is_on_gpu, view
from .errors import Error
from .handles import Canvas, Job, Lazy, World
from .memory import LARGE, byte_size
from .parameters import Message, Parameters
from .results import PICTURE_FORMATS, Result
from .routes import Jobs, Routes
from .segments import Places, run_job
from .transport import Answer, Transport

# How long the daemon keeps what a call uploads by the way, such as the file in `mesh="part.stl"`.
PASSING_TTL = 3600

AnyClient = TypeVar("AnyClient", bound="Client")


def _given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """From a generated method's locals. A parameter named as a Python keyword has a _ after it there."""
    return {
        name.rstrip("_"): value for name, value in arguments.items() if value is not None and name != "self"
    }


def _with_format(params: dict[str, Any], default: str | None) -> dict[str, Any]:
    """Columns come as npz, unless the caller says otherwise. Naming any asks for columns."""
    wants_columns = default == "json" or (default and ("fields" in params or "passes" in params))
    return {"format": "npz", **params} if wants_columns and not params.get("store") else params


class Client(Jobs[Result], Routes):
    """Talks to one daemon or fleet. Threads may share it.

    address: http://HOST:PORT, https://HOST:PORT or unix:PATH. By default $FACETD_URL, or port 8470 here.
    token: for a daemon that has a token-file.
    timeout: seconds of silence after which a request fails. A job is silent while it runs.
    patience: seconds for which a request is repeated while the daemon is busy or restarting.
    tls: for a certificate that the system does not trust.
    """

    def __init__(
        self,
        address: str | None = None,
        token: str | None = None,
        *,
        timeout: float | None = None,
        patience: float = 30,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.address = address or os.environ.get("FACETD_URL") or "http://127.0.0.1:8470"
        self.timeout = timeout
        self._transport = Transport(self.address, token, timeout, patience, tls)
        self._places = Places(self._transport)

    def __enter__(self: AnyClient) -> AnyClient:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Results stay valid."""
        self._transport.close()
        self._places.close()

    @property
    def lazy(self) -> Jobs[Lazy]:
        """The job methods, as inputs for other jobs: `c.render(mesh=c.lazy.tessellate_isosurface())`."""
        return _LazyJobs()

    @property
    def submit(self) -> Jobs[Job]:
        """The job methods, run asynchronously: `c.submit.render(mesh=mesh).result()`."""
        return _SubmittedJobs(self)

    @property
    def cuda(self) -> Jobs[Result]:
        """The job methods, with columns on the current GPU even if no input is there."""
        return _CudaJobs(self)

    def empty(self, shape: int | Sequence[int], dtype: DTypeLike = np.float32, *, like: Any = None) -> Any:
        """As numpy.empty, but on a Unix socket the daemon reads the array where it lies.

        like: an array on a GPU, to get one of the same library on that GPU.
        """
        sizes, kind = np.broadcast_shapes(shape), np.dtype(dtype)
        size = byte_size(sizes, kind)
        if is_on_gpu(like):
            gpu = view(like).gpu
            loan = self._places.on(gpu).lend(max(size, 1)) or gpu.lend(size)
            gpu.copy_in_order([])  # kernels may still read an earlier result in this block
            return CudaArray(gpu, loan.block.address, sizes, kind, loan).like(like)
        shared = self._places.host.lend(size) if size >= LARGE and not kind.hasobject else None
        return shared.array(0, sizes, kind) if shared else np.empty(sizes, kind)

    def world(self, name: str | None = None) -> World:
        """A broadphase world, by default under a name of its own."""
        return World(self, name or secrets.token_hex(12))

    def canvas(self, name: str | None = None, **settings: Any) -> Canvas:
        """Makes a flow canvas, with the parameters of `canvases`."""
        return Canvas(self, name or secrets.token_hex(12), **settings)

    def upload(self, mesh: Any, **params: Any) -> Result:
        """Stores a mesh unless the daemon has it, and returns its record, which jobs take as `mesh`.

        mesh: a path, bytes, (vertices, faces), a job's result, or a trimesh or Open3D mesh.
        params: those of `upload_mesh`, such as `ttl`.

        NIfTI, NRRD, TIFF, and DICOM as a file, a zip or a folder are stored as arrays, as by `store`.
        """
        file = files.mesh_file(mesh)
        return self._upload("/v1/arrays" if files.is_scan(file) else "/v1/meshes", file, params)

    def store(self, array: Any, **params: Any) -> Result:
        """As `upload`, for an array, or the path or bytes of a file that holds one."""
        return self._upload("/v1/arrays", files.array_file(array), params)

    def link(self, *, ttl: float | None = None, **params: Any) -> str:
        """A signed path and query, by which anyone can fetch this one picture.

        ttl: seconds for which it works; an hour by default.
        params: those of `render`. A mesh or an array among them must stay stored for that long.
        """
        query = Parameters(params, self._stored, body=False).query()
        return str(self.sign_link(url=f"/v1/render?{query}", ttl=ttl).url)

    def call(self, method: str, path: str, /, **params: Any) -> Result:
        """Any route, such as one that is newer than this client. It is repeated only if it was refused."""
        return self._send(method, path, params, repeatable=False)

    # ---- Uploads.

    def _find(self, path: str, seconds: float) -> Result | None:
        """The record of an upload that the daemon will keep for that long."""
        try:
            record = self._send("GET", path, {})
        except Error as error:
            if error.status == 404:
                return None
            raise
        expires = record.get("expires")
        until = datetime.fromisoformat(expires.replace("Z", "+00:00")).timestamp() if expires else math.inf
        return record if until >= time.time() + seconds else None

    def _is_current(self, mesh: Result) -> bool:
        """Whether an upload would leave it as it is. One that came as arrays has reader 0."""
        return mesh.get("reader") == 0 or bool(mesh.get("reader", 0) >= self.status().get("reader", 0))

    def _upload(self, path: str, file: bytes, params: dict[str, Any], needed: float | None = None) -> Result:
        if set(params) <= {"ttl"}:
            found = self._find(f"{path}/{files.upload_id(file)}", needed or params.get("ttl") or math.inf)
            if found and (path != "/v1/meshes" or self._is_current(found)):
                return found
        query = Parameters(params, self._stored, body=False).query()
        return self._result(self._transport.send("POST", path, Message(query, [file])))

    def _stored(self, name: str, value: Any) -> Any:
        """The id of a record, or of a mesh or a file that is uploaded now. Other values stay as they are."""
        if isinstance(value, Result):
            if "id" in value:
                return value.id
            value = value.content or (value["array"] if list(value) == ["array"] else value)
        if isinstance(value, dict) or (isinstance(value, str) and re.fullmatch("[0-9a-f]{32,}", value)):
            return value
        if name == "mesh":
            path, file = "/v1/meshes", files.mesh_file(value)
        elif isinstance(value, os.PathLike | bytes) or (
            name in ("volume", "array", "heights") and isinstance(value, str) and os.path.exists(value)
        ):
            path, file = "/v1/arrays", files.array_file(value)
        else:
            return value
        record = self._upload(path, file, {"ttl": PASSING_TTL}, PASSING_TTL / 2)
        # The caller never sees this record, and a scan's warnings may say that it is only one of several.
        for warning in record.get("warnings", ()) if path == "/v1/arrays" else ():
            warnings.warn(f"{name}: {warning}", stacklevel=2)
        return record.id

    def _export(self, mesh: Result, format: str) -> bytes:
        id = self._stored("mesh", mesh)
        file = (
            self._job("render", None, {"mesh": id, "format": format})
            if format in PICTURE_FORMATS
            else self._send("GET", f"/v1/meshes/{id}", {"format": format})
        )
        return file.content or b""

    # ---- Requests.

    def _result(self, answer: Answer) -> Result:
        return Result(answer.fields, answer.content, answer.media_type, answer.headers, self._export)

    def _send(self, method: str, path: str, params: Mapping[str, Any], repeatable: bool = True) -> Result:
        has_body = method in ("POST", "PUT")
        parameters = Parameters(params, self._stored, has_body)
        message = parameters.message() if has_body else Message(parameters.query())
        return self._result(self._transport.send(method, path, message, repeatable))

    def _run(
        self, path: str, params: dict[str, Any], format: str | None, repeatable: bool, gpu: Gpu | None = None
    ) -> Result:
        parameters = Parameters(_with_format(params, format), self._stored)
        gpu = parameters.gpu or gpu
        answer = self._transport.persist(lambda: run_job(self._places, path, parameters, gpu, repeatable))
        for name, column in answer.fields.items():
            column = gpu.upload(column) if gpu and isinstance(column, np.ndarray) else column
            answer.fields[name] = column.like(parameters.tensor) if isinstance(column, CudaArray) else column
        return self._result(answer)

    def _job(self, route: str, format: str | None, arguments: Mapping[str, Any]) -> Result:
        return self._run(f"/v1/{route}", _given(arguments), format, repeatable=True)

    def _route(self, method: str, path: str, format: str | None, arguments: Mapping[str, Any]) -> Result:
        params = _given(arguments)
        path = re.sub(r"{(\w+)}", lambda name: quote(self._name(params.pop(name[1])), safe=""), path)
        if format:  # a step of a session
            return self._run(path, params, format, repeatable=False)
        return self._send(method, path, params, repeatable=method != "DELETE")

    @staticmethod
    def _name(value: Any) -> str:
        return str(value.id if isinstance(value, Result | Job) else value)


class _LazyJobs(Jobs[Lazy]):
    def _job(self, route: str, format: str | None, arguments: Mapping[str, Any]) -> Lazy:
        return Lazy(job=route, **_given(arguments))


class _CudaJobs(Jobs[Result]):
    def __init__(self, client: Client) -> None:
        self.client = client

    def _job(self, route: str, format: str | None, arguments: Mapping[str, Any]) -> Result:
        return self.client._run(f"/v1/{route}", _given(arguments), format, repeatable=True, gpu=current_gpu())


class _SubmittedJobs(Jobs[Job]):
    def __init__(self, client: Client) -> None:
        self.client = client

    def _job(self, route: str, format: str | None, arguments: Mapping[str, Any]) -> Job:
        message = Parameters(_with_format(_given(arguments), format), self.client._stored).message()
        # The key makes a repeated submission the same job.
        message.headers |= {"Prefer": "respond-async", "Idempotency-Key": secrets.token_hex(16)}
        return Job(self.client, self.client._transport.send("POST", f"/v1/{route}", message).fields["id"])
