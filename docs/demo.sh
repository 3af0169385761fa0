#!/bin/sh
# Starts a daemon on a free port, has it render a model through HTTP, and stops it. `make demo` runs this.
set -eu
facetd=$1 picture=$2
scratch=$(mktemp -d)
"$facetd" --listen 127.0.0.1:0 --state-dir "$scratch/state" 2>"$scratch/log" &
daemon=$!
trap 'kill $daemon 2>/dev/null && wait $daemon; rm -rf "$scratch"' EXIT

python3 "$(dirname "$0")/images/model.py" "$scratch/model.glb"
until url=$(grep -o 'http://[0-9.:]*' "$scratch/log"); do
    kill -0 $daemon 2>/dev/null || { cat "$scratch/log"; exit 1; }
    sleep 0.1
done
cat "$scratch/log"
target="$url/v1/render?shading=path&ground=shadow&samples=16&width=640&height=440"
echo "curl --data-binary @model.glb '$target' -o $picture"
curl --silent --show-error --fail --noproxy '*' --data-binary "@$scratch/model.glb" "$target" -o "$picture"
echo "The picture is $picture"
