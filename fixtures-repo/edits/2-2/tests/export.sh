. tests/helpers.sh

sh tally.sh add 2025-03-04 1250 "Train, return"
sh tally.sh add 2025-04-01 300 Coffee
expect "$(sh tally.sh export)" 'date,cents,note
2025-03-04,1250,"Train, return"
2025-04-01,300,Coffee'
expect "$(sh tally.sh export 2025-04)" 'date,cents,note
2025-04-01,300,Coffee'
