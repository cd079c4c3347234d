#!/bin/sh
# Installed as /usr/local/bin/waysight-hub. Under sudo it works on the service's catalogue.
if [ "$(id -u)" = 0 ]; then
    export NUMBA_CACHE_DIR=/var/cache/waysight-hub
fi
export WAYSIGHT_DATA="${WAYSIGHT_DATA:-/var/lib/waysight-hub}"
exec /opt/waysight/hub/bin/waysight-hub "$@"
