#!/bin/sh
set -eu
lib=$(dirname "$0")/lib
. "$lib/ledger.sh"

command=${1:-help}
[ $# -eq 0 ] || shift
case $command in
    add) ledger_add "$@" ;;
    total) ledger_total ;;
    *) echo "usage: tally.sh add DATE CENTS NOTE | total" >&2 && exit 2 ;;
esac
