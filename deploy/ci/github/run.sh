#!/bin/bash
# Runs the batch, writes the step summary, and exits as `samerig run` did.
set -uo pipefail

reports=$(mktemp -d "$RUNNER_TEMP/samerig.XXXXXX")
echo "reports=$reports" >>"$GITHUB_OUTPUT"

if [[ -z $PULL_REQUEST ]]; then
  arguments=(--commit "$GITHUB_SHA" --branch "$GITHUB_REF_NAME")
else
  # A fork may call its branch `main`, so history knows it by number.
  arguments=(--branch "pull/$PULL_REQUEST" --supersede "$GITHUB_REPOSITORY/$PULL_REQUEST/$NAME")
  # Under any other event GITHUB_SHA is a commit of main, which the candidate was not built from.
  if [[ $GITHUB_EVENT_NAME == pull_request ]]; then arguments+=(--commit "$GITHUB_SHA"); fi
fi
arguments+=(--output "markdown=$reports/report.md" --output "html=$reports/report.html")
arguments+=(--output "json=$reports/report.json" --output "junit=$reports/junit.xml")
while read -r line; do
  line=${line%$'\r'}
  [[ -z $line ]] || arguments+=("$line")
done <<<"$RUN_WORDS"

# Benchmarks' names and output are printed, and must not act as workflow commands.
pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$pause"
samerig run "${arguments[@]}" &
trap 'kill -TERM $!; wait $!' INT TERM
wait $!
code=$?
echo "::$pause::"

# Without this, a comment would go on showing the previous push's verdict.
[[ -s $reports/report.md ]] ||
  echo "## ❌ Samerig gave no verdict (exit $code): see the job's log" >"$reports/report.md"
cat "$reports/report.md" >>"$GITHUB_STEP_SUMMARY"
echo "exit-code=$code" >>"$GITHUB_OUTPUT"
exit "$code"
