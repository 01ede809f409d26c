set -eu
LEDGER=$(mktemp)
export LEDGER
trap 'rm -f "$LEDGER"' EXIT

expect() {
    [ "$1" = "$2" ] || { printf 'got:\n%s\nexpected:\n%s\n' "$1" "$2" && exit 1; }
}
