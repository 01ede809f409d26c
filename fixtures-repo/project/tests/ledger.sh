. tests/helpers.sh

sh tally.sh add 2025-03-04 1250 "Train to Ghent"
sh tally.sh add 2025-04-01 300 Coffee
expect "$(sh tally.sh total)" 1550
