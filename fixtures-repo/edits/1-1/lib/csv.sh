# CSV as RFC 4180 has it.

csv_field() {
    case $1 in
        *[,\"]*) printf '"%s"' "$(printf %s "$1" | sed 's/"/""/g')" ;;
        *) printf %s "$1" ;;
    esac
}
