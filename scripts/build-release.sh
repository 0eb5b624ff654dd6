#!/usr/bin/env bash
# Builds a commit of this repository in the cache folder, once, and prints that folder.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! git cat-file -e "$1^{commit}" 2>/dev/null; then git fetch --quiet --unshallow; fi
commit=$(git rev-parse --verify "$1^{commit}")
cache=${DLC_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/dead-letter-channel}
mkdir -p "$cache/releases"
release=$(cd "$cache/releases" && pwd)/$commit

if [ ! -d "$release" ]; then
  echo "Building $1, once, in $release" >&2
  work=$(mktemp -d "$release.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  git archive "$commit" | tar -x -C "$work"
  # Installing runs the `prepare` script, which builds.
  (cd "$work" && npm ci --include=dev --ignore-scripts=false --no-audit --no-fund >&2)
  # The folder appears whole or not at all.
  [ -d "$release" ] || mv "$work" "$release"
fi
echo "$release"
