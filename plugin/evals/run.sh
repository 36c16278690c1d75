#!/bin/sh
# Scores the concise style against no style, with real model calls. Arguments go to `claude plugin eval`.
# An eval run takes no output style from a settings file, so this scores a copy with the style forced on.
set -eu
evals=$(cd "$(dirname "$0")" && pwd)
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT

mkdir "$copy/.claude-plugin" "$copy/output-styles"
cp "$evals/../.claude-plugin/plugin.json" "$copy/.claude-plugin/"
cp -R "$evals" "$copy/evals"
awk '{ print } NR == 1 { print "force-for-plugin: true" }' \
    "$evals/../output-styles/concise.md" >"$copy/output-styles/concise.md"

claude plugin eval "$copy" --trust-plugin --no-publish --output-dir "$evals/results" "$@"
