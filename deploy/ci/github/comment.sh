#!/bin/bash
# Posts the report on the pull request, or updates the comment that it posted before.
set -euo pipefail

marker="<!-- samerig:$(printf %s "$NAME" | sha256sum | cut -c1-16) -->"
body=$REPORTS/comment.md
{
  echo "$marker"
  cat "$REPORTS/report.md"
} >"$body"

issues=repos/$GITHUB_REPOSITORY/issues
# Only a bot's comment is ours: anyone can type the marker.
ours=".[] | select(.user.type == \"Bot\" and (.body | startswith(\"$marker\"))) | .id"
ids=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq "$ours")
if [[ -n $ids ]]; then
  gh api --silent --method PATCH "$issues/comments/${ids%%$'\n'*}" --field "body=@$body"
else
  gh api --silent --method POST "$issues/$PULL_REQUEST/comments" --field "body=@$body"
fi
