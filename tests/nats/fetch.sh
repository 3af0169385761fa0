#!/bin/bash
# Unpacks Debian 13's nats-server into the folder $1, from the Debian mirror that apt is set to use. It installs
# nothing and needs no root. On a system with no Debian mirror, it says so and leaves the folder without a server.
set -euo pipefail
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
if [ -z "$mirror" ]; then
    echo "Skipped: the fleet's tests on NATS 2.10, since apt has no Debian mirror."
    exit
fi
mkdir -p "$1"
folder=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
chmod 755 .
mkdir -p lists/partial sources.d cache/archives/partial
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
apart=(-qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/sources.d"
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o Dir::State::status=/dev/null
    -o Acquire::Languages=none)
apt-get "${apart[@]}" update --error-on=any
apt-get "${apart[@]}" download nats-server
dpkg-deb -x nats-server_*.deb "$folder"
