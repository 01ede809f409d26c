export_csv() {
    csv_row date cents note
    while IFS=$(printf '\t') read -r date cents note; do
        case $date in
            "${1:-}"*) csv_row "$date" "$cents" "$note" ;;
        esac
    done <"$LEDGER"
}
