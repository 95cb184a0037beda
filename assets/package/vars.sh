#!/bin/sh
# Sets this shell up for the traceanalyzer in this folder:  . /path/to/vars.sh

# shellcheck disable=SC3028,SC3054
if [ -n "${BASH_VERSION-}" ]; then
    _vt_script=${BASH_SOURCE[0]}
elif [ -n "${ZSH_VERSION-}" ]; then
    eval '_vt_script=${(%):-%x}'
elif [ -n "${KSH_VERSION-}" ] && (eval ': "${.sh.file}"') 2>/dev/null; then
    eval '_vt_script=${.sh.file}'
else
    # Other shells do not say which file they are reading, but they hold it open. In a subshell, $$ is the parent.
    read -r _vt_shell _vt_script </proc/self/stat
    _vt_script=$(command find "/proc/$_vt_shell/fd" -lname '*/vars.sh' -printf '%l\n' | while IFS= read -r file; do
        [ ! -x "${file%/*}/libexec/start-rank" ] || printf '%s\n' "$file"
    done)
    unset _vt_shell
fi

_vt_script=$(command readlink -f -- "$_vt_script") &&
    _vt_script=$("${_vt_script%/*}/bin/traceanalyzer" env --path) || _vt_script=false
eval "unset _vt_script; $_vt_script"
