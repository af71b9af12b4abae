#!/usr/bin/env bash
# Installs progmig in each way that users do, outside the checkout, and has it migrate a model archive.
#
#   tools/check_install.sh [wheel] [git] [crate]      all three by default; `git` installs the last commit
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The ways share their compiled dependencies.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}
cd "$scratch"

install_wheel() {
  python3 -m venv "$1"
  "$1/bin/pip" wheel --quiet --no-deps --wheel-dir dist "$checkout"
  "$1/bin/pip" install --quiet --no-index dist/progmig-*.whl
}

install_git() {
  cargo install --quiet --locked --root "$1" --git "file://$checkout" --rev "$(git -C "$checkout" rev-parse HEAD)" progmig
}

install_crate() {
  cargo package --quiet --locked --no-verify --allow-dirty --manifest-path "$checkout/Cargo.toml"
  tar -xzf "$CARGO_TARGET_DIR/package/$(cargo pkgid --manifest-path "$checkout/Cargo.toml" | sed 's/.*[#@]/progmig-/').crate"
  cargo install --quiet --locked --root "$1" --path progmig-*/
}

tar -czf model.tar.gz -C "$checkout/tests/weights/programs" loop
(($#)) || set -- wheel git crate
for way in "$@"; do
  "install_$way" "$scratch/$way"
  "$way/bin/progmig" --to-legacy model.tar.gz -o "$way-out/"
  "$way/bin/progmig" check "$way-out" --target 2.4
  cmp "$way-out/model.pdiparams" "$checkout/tests/weights/programs/loop/model.pdiparams"
  echo "$way: works"
done
