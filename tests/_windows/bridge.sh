#!/bin/sh
# bridge.sh FOLDER OUT ERR PROGRAM.exe ARG...: the Linux half of bridge.c. Wine calls the root of the file system Z:.
cd "$1" || exit
out=$2 err=$3 program=$(basename "$4" .exe)
shift 4
for word; do
    shift
    case $word in Z:*) word=$(printf %s "${word#Z:}" | tr '\134' /) ;; esac
    set -- "$@" "$word"
done
export BLESSIM="$BRIDGE_BLESSIM" BLESSIM_BUILT="${BLESSIM_BUILT#Z:}"
exec "$program" "$@" >"$out" 2>"$err"
