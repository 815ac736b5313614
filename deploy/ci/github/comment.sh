#!/bin/bash
# Posts the report on the pull request, or updates the comment that it posted before.
set -euo pipefail

# On Enterprise Server gh must be told the host, and reads another variable.
export GH_HOST=${GITHUB_SERVER_URL#*://} GH_ENTERPRISE_TOKEN=$GH_TOKEN

marker="<!-- samerig:$(printf %s "$NAME" | sha256sum | cut -c1-16) -->"
body=$REPORTS/comment.md
{
  echo "$marker"
  cat "$REPORTS/report.md"
} >"$body"

issues=repos/$GITHUB_REPOSITORY/issues
# Anyone can type the marker, so the author counts too. The token of a workflow or
# an app belongs to a bot, and is not allowed to look up its own user.
author='.user.type == "Bot"'
if id=$(gh api user --jq .id 2>/dev/null); then author=".user.id == $id"; fi
ours=".[] | select($author and (.body | startswith(\"$marker\"))) | .id"
ids=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq "$ours")
if [[ -n $ids ]]; then
  gh api --silent --method PATCH "$issues/comments/${ids%%$'\n'*}" --field "body=@$body"
else
  gh api --silent --method POST "$issues/$PULL_REQUEST/comments" --field "body=@$body"
fi
