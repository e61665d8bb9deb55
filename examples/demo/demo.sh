#!/bin/sh
# Ranks the built-in kernels on this machine, beside KernelBench's published H100 timings of the
# same five problems. It writes ./kerneldb.sqlite and ./report.
#   examples/demo/demo.sh PROGRAM
set -eu

program=$1
here=$(dirname "$0")

kerneldb() {
  printf '\n$ kerneldb %s\n' "$*"
  KERNELDB_DB=kerneldb.sqlite "$program" "$@"
}

# The date of the KernelBench commit that the figures are from.
kerneldb import "$here/timings" --observed-at 2026-03-05T08:38:15Z
kerneldb run --size small
kerneldb leaderboard
kerneldb stale
kerneldb report report
