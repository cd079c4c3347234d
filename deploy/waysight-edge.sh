#!/bin/sh
# Installed as /usr/local/bin/waysight-edge. Under sudo, the commands that touch sensors or state run
# as the service's user: they meet the same permissions, and leave no files that it cannot write.
program=/opt/waysight/edge/bin/waysight-edge
case "$(id -u) ${1:-}" in
"0 run" | "0 doctor" | "0 calibrate")
    exec runuser -u waysight-edge -- env NUMBA_CACHE_DIR=/var/lib/waysight-edge/kernels "$program" "$@"
    ;;
esac
exec "$program" "$@"
