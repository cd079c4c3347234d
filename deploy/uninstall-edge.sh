#!/bin/sh
# Removes the edge service. Settings, calibration and unsent queries stay, unless --purge is given.
set -eu
case ${1:-} in
"" | --purge) ;;
*) echo "usage: sudo $0 [--purge]" >&2 && exit 2 ;;
esac
[ "$(id -u)" = 0 ] || { echo "error: run this with sudo" >&2 && exit 1; }

if [ -f /etc/systemd/system/waysight-edge.service ]; then
    [ ! -d /run/systemd/system ] || systemctl stop waysight-edge.service
    systemctl --quiet disable waysight-edge.service
fi
rm -rf /opt/waysight/edge /var/lib/waysight-edge/kernels
rm -f /etc/systemd/system/waysight-edge.service /usr/local/bin/waysight-edge \
    /etc/sysusers.d/waysight-edge.conf /etc/udev/rules.d/70-waysight-*.rules
[ ! -d /run/systemd/system ] || systemctl daemon-reload

if [ "${1:-}" = --purge ]; then
    rm -rf /var/lib/waysight-edge /etc/waysight/edge.toml
    rm -f /boot/firmware/waysight-edge.toml /boot/firmware/waysight-edge.toml.txt
    ! id waysight-edge >/dev/null 2>&1 || userdel waysight-edge
    echo "Removed, with its settings and data."
else
    echo "Removed. Its settings and /var/lib/waysight-edge remain; --purge deletes them."
fi
for folder in /opt/waysight /etc/waysight; do
    [ ! -d "$folder" ] || rmdir --ignore-fail-on-non-empty "$folder"
done
