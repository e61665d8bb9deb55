#!/bin/sh
#SBATCH --job-name=kerneldb-shard
#SBATCH --exclusive
#SBATCH --time=1:00:00
#
# One shard of a sweep: shard.sbatch SHARDS FOLDER RUN-ARGUMENTS...
# It has the node to itself, since a neighbour would disturb the timings, and a file of its own,
# since locks are unreliable on shared file systems.
set -u
shards=$1
stem=$2/$SLURM_ARRAY_TASK_ID
shift 2

"${KERNELDB:-kerneldb}" run "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --resume --db "$stem.sqlite"
status=$?
# 3 means that a kernel failed, which is a result like any other.
[ $status -eq 0 ] || [ $status -eq 3 ] || exit $status
touch "$stem.done"
