#!/bin/sh
# Installs or upgrades the hub and its mosquitto from this checkout:
#   sudo deploy/install-hub.sh --host NAME [more options of `waysight-hub broker setup`]
# An upgrade needs no arguments.
set -eu
umask 022
deploy=$(cd "$(dirname "$0")" && pwd)
venv=/opt/waysight/hub
data=/var/lib/waysight-hub
broker=/var/lib/waysight-broker
kernels=/var/cache/waysight-hub
units=/etc/systemd/system

fail() {
    echo "error: $*" >&2
    exit 1
}

[ $# -gt 0 ] || [ -f "$data/broker.toml" ] || fail "say how devices reach this machine: sudo $0 --host NAME"
[ "$(id -u)" = 0 ] || fail "run this with sudo"
[ -d /run/systemd/system ] || fail "this installer is for Debian or Raspberry Pi OS, running systemd"

echo "Installing system packages"
apt-get update -qq
# mosquitto's unit reloads it with procps's `kill`, which its package does not ask for.
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    ca-certificates mosquitto mosquitto-clients procps python3-systemd python3-venv >/dev/null

echo "Installing Waysight in $venv"
# The system's packages are visible for python3-systemd, which pip could only build with a compiler.
/usr/bin/python3 -m venv --system-site-packages "$venv"
"$venv/bin/pip" install --quiet --prefer-binary "$deploy/..[hub]"
install -m 755 "$deploy/waysight-hub.sh" /usr/local/bin/waysight-hub
install -D -m 644 "$deploy/waysight-hub.sysusers" /etc/sysusers.d/waysight-hub.conf
systemd-sysusers /etc/sysusers.d/waysight-hub.conf
install -d -o waysight-hub -g waysight-hub -m 750 "$data"
# The hub writes here, and new files take the group, so mosquitto reads them and nobody else does.
install -d -o waysight-hub -g mosquitto -m 2750 "$broker"

if [ $# -gt 0 ]; then
    /usr/local/bin/waysight-hub broker setup --folder "$broker" --systemd "$@"
    # A copy, not a link: mosquitto starts as root, and must not take its settings from the hub's user.
    install -m 644 "$broker/mosquitto.conf" /etc/mosquitto/conf.d/waysight.conf
fi

echo "Compiling the kernels for this processor"
NUMBA_CACHE_DIR=$kernels "$venv/bin/python" -I -c 'import waysight; waysight.compile_kernels()'
runuser -u waysight-hub -- cp -RT "$kernels" "$data/kernels"

install -m 644 -t "$units" "$deploy/waysight-hub.service" "$deploy"/mosquitto/waysight-broker-reload.*
install -D -m 644 "$deploy/mosquitto/waysight-hub.conf" "$units/waysight-hub.service.d/broker.conf"
systemctl daemon-reload
systemctl --quiet enable mosquitto.service waysight-broker-reload.path waysight-hub.service
systemctl restart mosquitto.service waysight-broker-reload.path waysight-hub.service
echo "Installed and running. Next: sudo waysight-hub import PHOTOS; sudo waysight-hub device add ID --profile vehicle"
