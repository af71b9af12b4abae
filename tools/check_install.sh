#!/usr/bin/env bash
# Installs progmig from source in each way that users do, outside the checkout, and has it migrate a model archive.
#
#   tools/check_install.sh [pip] [sdist] [hook] [path] [git] [crate]      all by default
#
# `git` and `hook` install the last commit. Each way is a release build.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
commit=$(git -C "$checkout" rev-parse HEAD)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The ways share their compiled dependencies.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}
cd "$scratch"

install_pip() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet "${2:-$checkout}"
  "$1/bin/python" -c 'import progmig; progmig.to_legacy("model.tar.gz")'
}

install_sdist() {
  python3 -m venv builder
  builder/bin/pip install --quiet build
  builder/bin/python -m build --sdist --outdir dist "$checkout" >/dev/null
  install_pip "$1" dist/progmig-*.tar.gz
}

# The hook must pass a model that needs migration, and stop one that is blocked.
install_hook() (
  python3 -m venv committer
  committer/bin/pip install --quiet pre-commit
  export PRE_COMMIT_HOME=$scratch/hooks PATH=$scratch/committer/bin:$PATH
  git init --quiet repository && cd repository
  echo "repos: [{repo: '$checkout', rev: '$commit', hooks: [{id: progmig-check}]}]" >.pre-commit-config.yaml
  cp -r "$checkout/examples/resnet" . && git add .
  pre-commit run | tee /dev/stderr | grep Passed >/dev/null
  cp "$checkout/examples/complex.pdmodel" . && git add .
  { pre-commit run || true; } | tee /dev/stderr | grep 'exit code: 1' >/dev/null
  ln -s "$PRE_COMMIT_HOME"/repo*/py_env-* "$1"
)

# Any Python that the build starts fails.
cargo_install() {
  mkdir -p no-python && ln -sf /bin/false no-python/python && ln -sf /bin/false no-python/python3
  PATH=$scratch/no-python:$PATH cargo install --quiet --locked --root "$@"
}

install_path() {
  cargo_install "$1" --path "$checkout"
}

install_git() {
  cargo_install "$1" --git "file://$checkout" --rev "$commit" progmig
}

install_crate() {
  cargo package --quiet --locked --no-verify --allow-dirty --manifest-path "$checkout/Cargo.toml"
  tar -xzf "$CARGO_TARGET_DIR/package/$(cargo pkgid --manifest-path "$checkout/Cargo.toml" | sed 's/.*[#@]/progmig-/').crate"
  cargo_install "$1" --path progmig-*/
}

tar -czf model.tar.gz -C "$checkout/tests/weights/programs" loop
(($#)) || set -- pip sdist hook path git crate
for way in "$@"; do
  "install_$way" "$scratch/$way"
  "$way/bin/progmig" --to-legacy model.tar.gz -o "$way-out/"
  "$way/bin/progmig" check "$way-out" --target 2.4
  cmp "$way-out/model.pdiparams" "$checkout/tests/weights/programs/loop/model.pdiparams"
  echo "$way: works"
done
