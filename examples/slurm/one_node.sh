#!/bin/sh
# Starts a real Slurm of one node, runs the example on it, checks the result and stops it again.
#   one_node.sh PROGRAM
# The daemons get a network of their own with nothing but loopback, so no other process can reach
# them, and all their files go in a temporary folder.
set -eu

KERNELDB=$(realpath "$1")
export KERNELDB
here=$(dirname "$(realpath "$0")")
PATH=$PATH:/usr/sbin
if [ "${2:-}" != isolated ]; then
  [ "$(id -u)" -eq 0 ] || as_root=--map-root-user
  exec unshare ${as_root:+"$as_root"} --net --uts "$0" "$KERNELDB" isolated
fi
hostname localhost
ip link set lo up
# Slurm resolves names with AI_ADDRCONFIG, which fails while 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo

work=$(mktemp -d)
daemons=
stop() {
  status=$?
  [ $status -eq 0 ] || tail -n 20 ./*.log sweep.sqlite.shards/*.log >&2 || true
  [ -z "$daemons" ] || timeout 10 scancel --user=root 2>/dev/null || true
  for daemon in $daemons; do
    if kill "$daemon" 2>/dev/null; then wait "$daemon" || true; fi
  done
  rm -rf "$work"
}
trap stop EXIT
trap 'exit 1' INT TERM
cd "$work"

start() {
  "$@" >"$1.log" 2>&1 &
  daemons="$! $daemons"
}

await() {
  for _ in $(seq 600); do
    ! "$@" || return 0
    sleep 0.5
  done
  echo "$0: gave up waiting for: $*" >&2
  exit 1
}
is_idle() { [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; }
is_drained() { queue=$(squeue --noheader) && [ -z "$queue" ]; }

export SLURM_CONF="$work/slurm.conf" XDG_STATE_HOME="$work/state"
cat >"$SLURM_CONF" <<EOF
ClusterName=kerneldb
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/controller
SlurmdSpoolDir=$work/node
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1
NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(nproc)
PartitionName=all Nodes=localhost Default=YES
EOF
mkdir controller node
mungekey --create --keyfile=munge.key
start munged --foreground --force --socket="$work/munge.socket" --key-file="$work/munge.key" \
  --pid-file="$work/munged.pid" --seed-file="$work/munged.seed"
await test -S munge.socket
start slurmctld -D
start slurmd -D
await is_idle

"$KERNELDB" key generate cluster.key >/dev/null
merge=$("$here/submit.sh" 3 sweep.sqlite mean-reduction --device cpu --impl cpu-tuned --size small \
  --set dim1=128,192,256,320,384 --sign cluster.key)
await is_drained
scontrol show job "$merge" | grep -q JobState=COMPLETED
cat sweep.sqlite.shards/merge.log

export KERNELDB_DB=sweep.sqlite
"$KERNELDB" key trust cluster.key.pub --name cluster
"$KERNELDB" verify
"$KERNELDB" sql 'SELECT workload, latency_ms, evidence FROM results ORDER BY workload'
covered=$("$KERNELDB" sql --format csv "SELECT count(*) = 5 AND count(DISTINCT workload) = 5
  AND min(evidence = 'verified') FROM results" | tail -n 1 | tr -d '\r')
[ "$covered" = 1 ]
echo "The three shards covered the five sizes once each."
