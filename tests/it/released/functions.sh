# shellcheck shell=sh
# What every scenario can call.

# With fixed names and dates, the same work gives the same commit ids.
export GIT_AUTHOR_NAME=Test GIT_AUTHOR_EMAIL=test@example.test
export GIT_COMMITTER_NAME=Test GIT_COMMITTER_EMAIL=test@example.test
export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'
# Saves a process after each commit and fetch.
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=maintenance.auto GIT_CONFIG_VALUE_0=false

# reply CODE ARGS: keeps the JSON of a command that must end with this error code, or with `ok`.
reply() {
    printf '%s\037' "$1" >>~/replies; shift
    printf '%s\037' "$*" >>~/replies
    exit=0; stack --json "$@" >>~/replies || exit=$?
    printf '\037%s\036' "$exit" >>~/replies
}
ok() { reply ok "$@"; }

init() {
    git init -q --template= .; git init -q --template= --bare ../origin.git
    seq 20 >shared; git add .; git commit -qm root
    git remote add origin ../origin.git; git push -qu origin main
}
# teammate: goes to a second clone.
teammate() {
    test -d ../other || git clone -q --template= ../origin.git ../other
    cd ../other || exit; git config remote.origin.url ../origin.git; git fetch -qp
}
# plan N...: plan `p`, with tickets t1, t2, ... that have this many phases each.
plan() {
    t=0
    { printf '# p\n\nThe intent.\n'
      for count; do
        t=$((t + 1)); echo "## t$t"
        for p in $(seq "$count"); do printf '### phase %s\n- [ ] task %s\n' "$t.$p" "$t.$p"; done
      done
    } | stack -q plan import -
}
# line N TEXT: replaces a line of the file `shared`.
line() { awk -v n="$1" -v text="$2" 'NR == n { $0 = text } 1' shared >~/edited; cat ~/edited >shared; }
# commit FILE: commits the next phase, with this new file.
commit() { echo "$1" >"$1"; stack -q commit-phase; }
# script PATH BODY
script() { mkdir -p "${1%/*}"; printf '#!/bin/sh\n%s\n' "$2" >"$1"; chmod +x "$1"; }
