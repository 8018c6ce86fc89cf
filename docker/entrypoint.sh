#!/bin/bash
set -e
# shellcheck source=/dev/null
source /opt/pickcell/install/setup.bash
exec "$@"
