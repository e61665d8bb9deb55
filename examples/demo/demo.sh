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
kerneldb report report

# The last screen: who wins, what is stale, and what to type next.
kerneldb matrix --protocol kerneldb-cold
kerneldb matrix --host H100_Modal
echo "These are the full sizes, so they never rank with the small ones above."
kerneldb stale --limit 2
cat <<END

Open report/index.html, or time a kernel of your own:
  $program new mean-reduction mine.cc
  $program run mean-reduction --kernel mine.cc --size small
END
