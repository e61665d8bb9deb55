#!/bin/sh
# Writes N.sqlite.zst beside this script: a file of the program's format, with rows in every table.
# Run it once for each new migration. The older files stand for their releases, and never change.
#   tests/cli/formats/write.sh KERNELDB
set -eu
kerneldb=$(realpath "$1") here=$(dirname "$(realpath "$0")")
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT
unset KERNELDB_DB

cp -r "$here/../../../examples/demo/timings" .
"$kerneldb" import timings --observed-at 2026-03-05 --label build=1
"$kerneldb" import timings/H100_Modal --observed-at 2026-03-06 --label build=2
"$kerneldb" config stale-days 90
"$kerneldb" key generate lab.key
"$kerneldb" key trust lab.key.pub --name lab
"$kerneldb" new mean-reduction mine.cc
"$kerneldb" run mean-reduction --kernel mine.cc --project lab --host lab --campaign nightly \
  --set batch_size=2 --set dim1=16 --set dim2=8,9 --protocol kernelbench --sign lab.key --against cpu-tuned

# Lineage, and each kind of finding. The module needs a Python with PyTorch.
tiny="mean-reduction --project lab --set batch_size=2 --set dim1=16 --set dim2=8 --protocol kernelbench"
"$kerneldb" new mean-reduction module.py
sed 's/= sum/= 2 * sum/' mine.cc >wrong.cc
echo 'no C++' >broken.cc
# shellcheck disable=SC2086
parent=$("$kerneldb" run $tiny --module module.py --format json | jq -r '.[0].run_id')
# shellcheck disable=SC2086
"$kerneldb" run $tiny --kernel wrong.cc --kernel broken.cc --parent "$parent" || [ $? -eq 3 ]

# A profile. Not every machine has hardware counters, so one is made up on the way.
# shellcheck disable=SC2086
"$kerneldb" profile $tiny --kernel mine.cc --db profiled.sqlite
"$kerneldb" export --bundle --db profiled.sqlite |
  jq '.runs[0].notes.findings.profile.counters += [{name: "made up", value: 1, unit: ""}]' >profiled.json
"$kerneldb" import profiled.json

run=H100_Modal/torch/level1/48_Mean_reduction_over_a_dimension.py
"$kerneldb" attest $run --type reproduced --measured 2.9ms --note 'Same here' --author lab --sign lab.key
"$kerneldb" flag $run --reason comparability --note 'Which driver?' --author lab
"$kerneldb" retract $run --note 'The clocks were not locked' --author lab
zstd -19 -q kerneldb.sqlite -o "$here/$(sqlite3 kerneldb.sqlite 'PRAGMA user_version').sqlite.zst"
