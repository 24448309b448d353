#!/bin/sh
# The worker's job with bare git, and none of its promises: its gate runs where the work was done.
# Usage: floor.sh TASK_ID WORKSPACE COMMANDS GATE
set -e
git fetch --quiet origin main
git merge --quiet --ff-only FETCH_HEAD
echo "$1" >> .harness/ledger.txt
git add .harness/ledger.txt
git commit --quiet --message "claim $1"
git push --quiet origin main
remote=$(git remote get-url origin)
git clone --quiet --shared . "$2"
cd "$2"
mkdir -p reports
bash -c "$3"
HARNESS_METRICS_PATH=reports/metrics.json bash -c "$4"
git add reports
git commit --quiet --message "work of $1"
git push --quiet "$remote" "HEAD:refs/heads/floor/$1"
