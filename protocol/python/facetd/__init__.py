"""The Python client of facetd, a geometry server.

with facetd.Client("http://gpu-node:8470") as c:  # or "unix:/run/facetd/facetd.sock", or facetd.local()
    mesh = c.upload("part.stl")
    t = c.intersect(mesh=mesh, rays=rays).t
    c.render(mesh=mesh).save("part.png")
"""

from .client import Client
from .cuda import CudaArray
from .daemon import local
from .errors import Error
from .handles import Canvas, Job, Lazy, World
from .results import Result

__version__ = "0.2.0"
__all__ = ["Canvas", "Client", "CudaArray", "Error", "Job", "Lazy", "Result", "World", "local"]
