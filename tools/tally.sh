# Sourced by the scripts that run checks. They go on after a failure, and end with the totals.

passed=0
failed=0
tally_folder=$(mktemp -d)
tally_log=$tally_folder/log
trap 'rm -rf "$tally_folder"' EXIT

# tally_check TITLE COMMAND...: counts a command as one check.
tally_check() {
    echo "== $1"
    shift
    if "$@"; then passed=$((passed + 1)); else failed=$((failed + 1)); fi
}

# tally_tests TITLE COMMAND...: adds up the "N passed" and "N failed" of a command's last line.
tally_tests() {
    echo "== $1"
    shift
    { "$@" && echo 0 >"$tally_log.status" || echo 1 >"$tally_log.status"; } 2>&1 | tee "$tally_log"
    their_failures=$(last_count failed)
    # A crash reports nothing, and still counts.
    [ "$their_failures" -gt 0 ] || their_failures=$(cat "$tally_log.status")
    passed=$((passed + $(last_count passed)))
    failed=$((failed + their_failures))
}

# tally_beside TITLE COMMAND...: like tally_tests, but runs beside what follows, and is shown at the end.
tally_beside() {
    beside_title=$1
    shift
    "$@" >"$tally_folder/beside" 2>&1 &
    beside=$!
}

last_count() {
    count=$(tail -n 1 "$tally_log" | grep -oE "[0-9]+ $1" | cut -d ' ' -f 1)
    echo "${count:-0}"
}

tally_end() {
    if [ -n "${beside-}" ]; then
        wait "$beside" && outcome=true || outcome=false
        tally_tests "$beside_title" sh -c 'cat "$1" && $2' - "$tally_folder/beside" $outcome
    fi
    echo "$passed passed, $failed failed"
    [ "$failed" = 0 ]
}
