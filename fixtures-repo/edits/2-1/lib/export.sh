export_csv() {
    csv_row date cents note
    while IFS=$(printf '\t') read -r date cents note; do
        csv_row "$date" "$cents" "$note"
    done <"$LEDGER"
}
