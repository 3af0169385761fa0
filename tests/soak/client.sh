#!/bin/sh
# Installs the Python client into fresh environments, from a wheel and from a git URL, and has each render a model
# with the package's daemon. Run it in the checkout, with its changes committed: client.sh PACKAGE.deb
set -eu
checkout=$PWD folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
dpkg-deb --extract "$1" "$folder/root"
cd "$folder"
unset PYTHONPATH FACETD_BINARY
printf 'v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 1 4 3\n' >model.obj

python3 -m venv from-wheel && python3 -m venv from-git
from-wheel/bin/pip -q wheel --no-deps "$checkout/protocol/python"
from-wheel/bin/pip -q install ./facetd-*.whl
from-git/bin/pip -q install "git+file://$checkout#subdirectory=protocol/python"

for environment in from-wheel from-git; do
    PATH="$folder/root/usr/bin:$PATH" "$environment/bin/python" - <<'PYTHON'
import importlib.resources, sys
import facetd

assert facetd.__file__.startswith(sys.prefix)
assert importlib.resources.files(facetd).joinpath("py.typed").is_file()
with facetd.local() as c:
    mesh = c.upload("model.obj")
    c.render(mesh=mesh).save("model.png")
    color = c.render(mesh=mesh, passes=["color"]).color
assert (color[300, 400] != color[0, 0]).any() and open("model.png", "rb").read(4) == b"\x89PNG"
print("ok:", sys.prefix)
PYTHON
done
