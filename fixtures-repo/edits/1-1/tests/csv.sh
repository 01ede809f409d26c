. tests/helpers.sh
. lib/csv.sh

expect "$(csv_field plain)" plain
expect "$(csv_field 'a 5" nail, bent')" '"a 5"" nail, bent"'
