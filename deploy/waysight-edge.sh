#!/bin/sh
# Installed as /usr/local/bin/waysight-edge. Under sudo, the commands that touch sensors or state run
# as the service's user: they meet the same permissions, and leave no files that it cannot write.
program=/opt/waysight/edge/bin/waysight-edge
kernels=NUMBA_CACHE_DIR=/var/lib/waysight-edge/kernels
service=waysight-edge.service

# As a unit of its own, the field kit outlives a dropped SSH connection, and systemd hands the camera
# back to the service however it ends.
in_place_of_the_service() {
    afterwards=true
    case $(systemctl show --value -p ActiveState $service) in
    active | activating)
        echo "Taking the camera over from the service, which will start again afterwards." >&2
        afterwards="systemctl --no-block start $service"
        ;;
    esac
    trap 'systemctl stop waysight-edge-field' INT TERM
    systemd-run --quiet --pipe --collect --unit=waysight-edge-field --uid=waysight-edge \
        -E $kernels -E PYTHONIOENCODING=utf-8 -p "WorkingDirectory=-$PWD" -p RuntimeDirectory=waysight-edge \
        -p Conflicts=$service -p After=$service -p "ExecStopPost=-+$afterwards" $program "$@"
    exit
}

case "$(id -u) $* " in
*" --help "*) ;;
"0 field "* | "0 record "*) in_place_of_the_service "$@" ;;
"0 run "* | "0 doctor "* | "0 calibrate "* | "0 benchmark "*)
    exec runuser -u waysight-edge -- env $kernels $program "$@"
    ;;
esac
exec $program "$@"
