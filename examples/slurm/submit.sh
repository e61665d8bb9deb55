#!/bin/sh
# Runs one sweep as a Slurm array, and brings it back as one database.
#
#   submit.sh SHARDS DATABASE RUN-ARGUMENTS...
#   submit.sh 8 sweep.sqlite mean-reduction --set dim1=1024,2048,4096 --sign lab.key
#
# The current folder must be one that the nodes share. $KERNELDB names the program, if it is not on
# the PATH. Set the partition, GPUs and time in shard.sbatch, or with sbatch's SBATCH_* variables.
# Submitting again measures only what is missing. Prints the id of the job that merges.
set -eu

if [ $# -lt 2 ]; then
  echo "usage: $0 SHARDS DATABASE RUN-ARGUMENTS..." >&2
  exit 2
fi
here=$(dirname "$0")
shards=$1
database=$2
shift 2
folder=$database.shards
mkdir -p "$folder"
rm -f "$folder"/*.done

# With several clusters, sbatch prints "id;cluster".
array=$(sbatch --parsable --array="1-$shards" --output="$folder/%a.log" \
  "$here/shard.sbatch" "$shards" "$folder" "$@")
merge=$(sbatch --parsable --dependency="afterany:${array%%;*}" --output="$folder/merge.log" \
  "$here/merge.sbatch" "$shards" "$folder" "$database")
echo "${merge%%;*}"
