# A line for each expense: date, cents and note, with tabs between them.
LEDGER=${LEDGER:-ledger.tsv}

ledger_add() {
    printf '%s\t%s\t%s\n' "$1" "$2" "$3" >>"$LEDGER"
}

ledger_total() {
    awk -F '\t' '{ cents += $2 } END { print cents + 0 }' "$LEDGER"
}
