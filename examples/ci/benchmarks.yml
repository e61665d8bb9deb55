# A GitHub Actions workflow that fails a pull request which makes a kernel slower or wrong.
# Copy it to .github/workflows/, and set the three variables below.
#
# Hosted runners differ from one job to the next by more than most regressions, so both commits are
# measured in one job, in turns. The repetitions tell the gate how noisy this machine is.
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
      - uses: actions/checkout@v4
        with:
          path: head
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - uses: actions/checkout@v4
        with:
          repository: ${{ env.KERNELDB_REPOSITORY }}
          path: kerneldb

      - name: Build kerneldb
        run: |
          make -C kerneldb
          echo "$PWD/kerneldb/build/bin" >> "$GITHUB_PATH"

      # Both sides meet the head's problem file, since another file would be another operation, and
      # share a project name, since that would otherwise come from each checkout.
      # Status 3 is a failed kernel, which is recorded, and is for the gate to judge.
      - name: Measure both commits
        run: |
          for side in base head head base base head head base; do
            [ -e "$side/$KERNEL" ] || continue
            kerneldb run --problem "head/$PROBLEM" --kernel "$side/$KERNEL" --size small \
              --project "$GITHUB_REPOSITORY" --label "side=$side" --trial || [ $? -eq 3 ]
          done

      - name: Judge
        run: |
          status=0
          kerneldb gate --candidate side=head --against side=base --strict --format markdown \
            > comment.md || status=$?
          cat comment.md >> "$GITHUB_STEP_SUMMARY"
          exit "$status"

      # A fork's token may not comment; its verdict is in the job's summary.
      - name: Comment on the pull request
        if: ${{ !cancelled() && hashFiles('comment.md') != '' && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file comment.md
