#!/bin/sh
# Takes the package through its life under a real systemd. Run it as root, on a machine that can be thrown away:
#
#     package.sh PACKAGE.deb facetd-faulty MODEL.glb
set -eu
package=$1 faulty=$2 model=$3

call() { path=$1 && shift && curl -sS --max-time 120 "$@" "http://127.0.0.1:8470$path"; }
status() { call "$@" -o /dev/null -w '%{http_code}'; }
property() { systemctl show --value -p "$1" facetd; }
expect() { [ "$2" = "$3" ] || { echo "FAILED: $1 gave $2, not $3" && journalctl -u facetd -n 30 && exit 1; }; echo "ok: $1"; }
await_restarts() { for _ in $(seq 120); do [ "$(property NRestarts)" = "$1" ] && break || sleep 1; done; }

dpkg -i "$package"
expect "enabled" "$(systemctl is-enabled facetd.service facetd.socket | xargs)" "enabled enabled"
expect "ready" "$(status /readyz)" 200
expect "a segment" "$(status '/v1/segments?size=1' -X POST --unix-socket /run/facetd/facetd.sock)" 201
expect "its own user" "$(stat -c %U "/proc/$(property MainPID)")" facetd
expect "an import" "$(status /v1/meshes --data-binary "@$model")" 201
picture="/v1/render?width=32&height=32&mesh=$(sha256sum <"$model" | cut -c-64)"
expect "a picture" "$(status "$picture")" 200

echo "# an administrator's edit" >>/etc/facetd/facetd.conf
dpkg -i "$package" &
while kill -0 $! 2>/dev/null; do status /readyz && echo; done | sort -u >/tmp/statuses
wait
expect "calls during an upgrade" "$(cat /tmp/statuses)" 200
expect "the config file is kept" "$(grep -c administrator /etc/facetd/facetd.conf)" 1

install -m 755 "$faulty" /usr/local/bin/facetd-faulty
install -m 640 -g facetd /dev/null /etc/facetd/tokens && echo first >/etc/facetd/tokens
mkdir -p /etc/systemd/system/facetd.service.d
printf '%s\n' '[Service]' ExecStart= 'ExecStart=/usr/local/bin/facetd-faulty --token-file /etc/facetd/tokens' \
    WatchdogSec=10 >/etc/systemd/system/facetd.service.d/faulty.conf
systemctl daemon-reload && systemctl restart facetd
echo second >/etc/facetd/tokens && systemctl reload facetd && sleep 2
token="Authorization: Bearer second"
expect "a reload" "$(status /v1/status -H "$token")" 200

expect "a device fault" "$(status '/v1/fault?crash=true' -X POST -H "$token")" 500
expect "the job right after it" "$(status "$picture" -H "$token")" 200
sleep 15
expect "one restart, and a watchdog that is fed" "$(property NRestarts)" 1
kill -STOP "$(property MainPID)" && await_restarts 2
expect "the job after a freeze" "$(status "$picture" -H "$token")" 200
expect "the watchdog's restart" "$(property NRestarts)" 2
expect "priorities in the journal" "$(journalctl -u facetd -p err | grep -c 'a device is lost')" 1
systemd-analyze security facetd | tail -n 1

dpkg --purge facetd
expect "stopped" "$(systemctl is-active facetd.service facetd.socket | xargs)" "inactive inactive"
expect "the store is kept" "$(test -d /var/lib/facetd && echo yes)" yes
echo "all passed"
