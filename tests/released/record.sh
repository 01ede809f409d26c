#!/bin/sh
# Writes the record from a debug build of a released version. Further arguments name the tests to run.
set -eu
binary=${1:?usage: record.sh RELEASED_BINARY [TEST...]}
shift

# The scenarios call it as `stack`, whatever its file is named.
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cp "$binary" "$folder/stack"

cd "$(dirname "$0")/../.."
STACK_TEST_RECORD_FROM=$folder/stack cargo test --test it -- "${@:-released::}"
