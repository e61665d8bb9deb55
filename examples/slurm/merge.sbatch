#!/bin/sh
#SBATCH --job-name=kerneldb-merge
#SBATCH --time=0:30:00
#
# Merges what the shards measured, also those that were cut short: merge.sbatch SHARDS FOLDER DATABASE
set -eu
shards=$1
folder=$2
database=$3

set --
status=0
for shard in $(seq "$shards"); do
  [ ! -s "$folder/$shard.sqlite" ] || set -- "$@" "$folder/$shard.sqlite"
  [ ! -e "$folder/$shard.done" ] || continue
  echo "Shard $shard did not finish: see $folder/$shard.log, then submit again." >&2
  status=1
done
[ $# -eq 0 ] || "${KERNELDB:-kerneldb}" merge "$@" --db "$database"
exit $status
