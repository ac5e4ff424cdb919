#!/bin/sh
# Makes a command of the packages beside this script: assimilate, and Stretto's reader of tables.
# usage: install.sh PYTHON DIRECTORY
set -eu

here=$(cd "$(dirname "$0")" && pwd)
"$1" -m compileall -q --invalidation-mode unchecked-hash "$here"
chmod -R a+rX "$here"
printf '%s\n' "#!$1 -I" 'import sys' "sys.path.insert(0, \"$here\")" 'import assimilate.__main__' \
    >"$2/assimilate"
chmod 755 "$2/assimilate"
