# Read before the program. An `exit` in the tests, or after them, writes the mark.
unset BASH_ENV
exec {redraft_channel}>&3 3>&-  # scripts often use 3 for themselves
exit() {
    local redraft_status=${1-$?}
    if ((BASH_LINENO[0] >= <first_test_line> && BASH_SUBSHELL == 0)); then
        builtin printf <mark> >&$redraft_channel
    fi
    builtin exit "$redraft_status"
}
# Under `set -e`, a failed test ends the program without a word.
set -E
trap '((LINENO < <first_test_line> || BASH_SUBSHELL)) || echo "$0: line $LINENO: a test failed" >&2' ERR
