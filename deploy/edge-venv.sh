#!/bin/sh
# Makes or updates a virtual environment that shares Debian's numpy: edge-venv.sh FOLDER [PACKAGE...]
set -eu
venv=$1
shift
checkout=$(cd "$(dirname "$0")/.." && pwd)

# After an upgrade of the OS, the old environment's packages belong to a Python that is gone.
python=$(/usr/bin/python3 -c 'import sys; print("python%d.%d" % sys.version_info[:2])')
[ -d "$venv/lib/$python" ] || rm -rf "$venv"
/usr/bin/python3 -m venv --system-site-packages "$venv"

# picamera2's compiled parts work only with the numpy that apt built them for.
numpy=$(/usr/bin/python3 -I -c 'import numpy; print(numpy.__version__)')
case $numpy in
1.*) opencv='opencv-python-headless<4.12' ;;
*) opencv='opencv-python-headless' ;;
esac
"$venv/bin/pip" install --quiet --prefer-binary "${checkout}[edge]" "numpy==$numpy" "$opencv" "$@"
