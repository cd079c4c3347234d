#!/bin/sh
# Installs or upgrades the edge service from this checkout: sudo deploy/install-edge.sh [SETTINGS.toml]
set -eu
umask 022
deploy=$(cd "$(dirname "$0")" && pwd)
venv=/opt/waysight/edge
state=/var/lib/waysight-edge
settings=${1:-}

fail() {
    echo "error: $*" >&2
    exit 1
}

check_settings() {
    "$venv/bin/python" -I - "$@" <<'PYTHON'
import sys
from pathlib import Path
from waysight_edge.settings_file import load_settings
from waysight_io.terminal import run_app
run_app(lambda: load_settings(*map(Path, sys.argv[1:])))
PYTHON
}

[ -z "$settings" ] || [ -f "$settings" ] || fail "no file $settings; usage: sudo $0 [SETTINGS.toml]"
[ "$(id -u)" = 0 ] || fail "run this with sudo"
[ "$(getconf LONG_BIT)" = 64 ] || fail "Waysight needs a 64-bit OS: numba has no 32-bit ARM build"
. /etc/os-release
case ${VERSION_CODENAME:-} in
bookworm | trixie) ;;
*) fail "this installer is for Bookworm and Trixie, not ${PRETTY_NAME:-this system}" ;;
esac

echo "Installing system packages"
apt-get update -qq
packages="ca-certificates gpsd i2c-tools python3-numpy python3-systemd python3-venv"
if apt-cache show python3-picamera2 2>/dev/null | grep -q '^Package:'; then
    packages="$packages python3-picamera2"
else
    echo "This is not Raspberry Pi OS, so there is no picamera2; USB and network cameras will work"
fi
# shellcheck disable=SC2086
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $packages
if command -v raspi-config >/dev/null; then
    raspi-config nonint do_i2c 0
fi

echo "Installing Waysight in $venv"
"$deploy/edge-venv.sh" "$venv"
install -D -m 644 "$deploy/waysight-edge.sysusers" /etc/sysusers.d/waysight-edge.conf
systemd-sysusers /etc/sysusers.d/waysight-edge.conf
install -d -o waysight-edge -g waysight-edge -m 750 "$state"
install -m 755 "$deploy/waysight-edge.sh" /usr/local/bin/waysight-edge
install -m 644 "$deploy/waysight-edge.service" /etc/systemd/system/
install -D -m 644 -t /etc/udev/rules.d "$deploy"/../udev/*.rules
if [ -n "$settings" ]; then
    check_settings "$settings"
    [ "$(realpath "$settings")" = /etc/waysight/edge.toml ] ||
        install -D -m 640 -g waysight-edge "$settings" /etc/waysight/edge.toml
    for rival in /boot/firmware/waysight-edge.toml /boot/firmware/waysight-edge.toml.txt; do
        [ ! -f "$rival" ] || echo "warning: $rival is read in place of /etc/waysight/edge.toml" >&2
    done
fi
if [ -f /etc/waysight/edge.toml ]; then
    chown root:waysight-edge /etc/waysight/edge.toml
    chmod 640 /etc/waysight/edge.toml
fi

echo "Compiling the kernels for this processor"
(cd / && runuser -u waysight-edge -- env NUMBA_CACHE_DIR="$state/kernels" \
    "$venv/bin/python" -I -c 'import waysight; waysight.compile_kernels()')

systemctl --quiet enable waysight-edge.service
if [ ! -d /run/systemd/system ]; then
    echo "Installed. The service starts at the next boot."
    exit
fi
systemctl daemon-reload
if [ -S /run/udev/control ]; then
    udevadm control --reload
    udevadm trigger -s video4linux -s media -s dma_heap -s i2c-dev -s tty
fi
if check_settings; then
    systemctl restart waysight-edge.service
    echo "Installed and running. Check it with: sudo waysight-edge doctor"
else
    echo "Installed. Once it has settings: sudo systemctl start waysight-edge"
fi
