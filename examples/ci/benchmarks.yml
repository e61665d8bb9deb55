# A GitHub Actions workflow that fails a pull request which makes a kernel slower or wrong.
# Copy it to .github/workflows/, and set the three variables below.
#
# Hosted runners differ from one job to the next by more than most regressions, so both commits are
# timed in one sitting, and no history is kept.
name: benchmarks

on: pull_request

permissions:
  contents: read
  pull-requests: write

env:
  KERNELDB_REPOSITORY: OWNER/kerneldb # Where your copy of kerneldb is.
  PROBLEM: examples/rmsnorm/problem.cc
  KERNEL: examples/rmsnorm/fast.cc

jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      # This is the pull request merged into its base, so the base is its first parent.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - uses: actions/checkout@v4
        with:
          repository: ${{ env.KERNELDB_REPOSITORY }}
          path: kerneldb

      - name: Build kerneldb
        run: |
          make -C kerneldb
          echo "$PWD/kerneldb/build/bin" >> "$GITHUB_PATH"

      # Status 3 is a failed kernel, which is recorded, and is for the gate to judge.
      - name: Measure both commits
        run: |
          kerneldb run --problem "$PROBLEM" --kernel "$KERNEL" --size small \
            --against git:HEAD~1 || [ $? -eq 3 ]

      # Status 4 means that nothing had a baseline, as in the pull request that adds the kernel. It
      # fails the job too, since a mistyped path would otherwise pass for ever.
      - name: Judge
        run: |
          status=0
          kerneldb gate --format markdown > comment.md || status=$?
          cat comment.md >> "$GITHUB_STEP_SUMMARY"
          exit "$status"

      # A fork's token may not comment; its verdict is in the job's summary.
      - name: Comment on the pull request
        if: ${{ !cancelled() && hashFiles('comment.md') != '' && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file comment.md
