#!/usr/bin/env bash
# Writes the .jsonl files beside it again, with the release's own code and the packages of its lock file.
# To save the install, give a node_modules folder that holds those packages: make.sh ../old-checkout/node_modules
set -euo pipefail
RELEASE=a214536

here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

git -C "$here/../../.." archive "$RELEASE" | tar -x -C "$work"
if [ $# -gt 0 ]; then ln -s "$(cd "$1" && pwd)" "$work/node_modules"; else (cd "$work" && npm ci --ignore-scripts); fi
cp "$here/shop.ts" "$here/story.ts" "$work/test/"
cp "$here/record.ts" "$work/test/record.test.ts"
(cd "$work" && npx vitest run test/record.test.ts)
cp "$work"/*.jsonl "$here/"
