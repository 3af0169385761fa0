"""Small inputs, and jobs that stay busy, for tests of the daemon itself."""

from support.watching import eventually

SQUARE = {"vertices": [[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], "faces": [[0, 1, 2, 3]]}
DOWN = [[0.25, 0.5, 1, 0, 0, -1]]
ASYNC = {"Prefer": "respond-async"}

# A render that takes minutes on any device, in short slices.
ENDLESS = {"width": 4096, "height": 4096, "frames": 3600, "samples": 64}


def upload_square(api, **query):
    return api.post("/v1/meshes", json=SQUARE, **query).json()["id"]


def queue(api):
    return api.get("/v1/status").json()["queue"]


def start_endless(api, mesh, **query):
    """Returns the client that waits for it, once it is on a device. Closing that drops the job."""
    client = api.another()
    client.send("POST", "/v1/render", mesh=mesh, **ENDLESS, **query)
    eventually(lambda: any(device["running"] for device in api.get("/v1/status").json()["devices"]))
    return client


def submit(api, path, body=None, *, headers=None, **rest):
    """Returns the asynchronous job's path."""
    reply = api.post(path, body, headers={**ASYNC, **(headers or {})}, **rest)
    assert reply.status == 202, reply
    assert reply.headers["Location"] == f"/v1/jobs/{reply.json()['id']}"
    return reply.headers["Location"]


def finish(api, job):
    return api.get(job, wait=120).json()
