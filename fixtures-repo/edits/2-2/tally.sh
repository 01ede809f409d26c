#!/bin/sh
set -eu
lib=$(dirname "$0")/lib
. "$lib/ledger.sh"
. "$lib/csv.sh"
. "$lib/export.sh"

command=${1:-help}
[ $# -eq 0 ] || shift
case $command in
    add) ledger_add "$@" ;;
    total) ledger_total ;;
    export) export_csv "$@" ;;
    *) echo "usage: tally.sh add DATE CENTS NOTE | total | export [YYYY-MM]" >&2 && exit 2 ;;
esac
