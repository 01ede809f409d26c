# CSV as RFC 4180 has it.

csv_field() {
    case $1 in
        *[,\"]* | " "* | *" ") printf '"%s"' "$(printf %s "$1" | sed 's/"/""/g')" ;;
        *) printf %s "$1" ;;
    esac
}

csv_row() {
    separator=
    for field in "$@"; do
        printf %s "$separator"
        csv_field "$field"
        separator=,
    done
    echo
}
