#!/usr/bin/env bash
# Type-checks the library, the command and the Python module for the other platforms that wheels are built for.
#
#   tools/check_platforms.sh [OPTIONS OF CARGO CHECK]      such as --all-targets, for the tests too
#
# Needs micromamba. The compiler is the oldest that Cargo.toml allows, and has to come with its standard libraries.
set -euo pipefail
cd "$(dirname "$0")/.."
platforms=(x86_64-pc-windows-msvc aarch64-apple-darwin x86_64-apple-darwin aarch64-unknown-linux-gnu)
version=$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml)
toolchain=$PWD/target/platforms/rust-$version

if [[ ! -d $toolchain ]]; then
  packages=(rust rust-std-x86_64-unknown-linux-gnu "${platforms[@]/#/rust-std-}")
  micromamba create --quiet --yes --no-deps --prefix "$toolchain" --channel conda-forge "${packages[@]/%/==$version}"
fi
PATH=$toolchain/bin:$PATH cargo check --locked --features python --target-dir target/platforms \
  "${platforms[@]/#/--target=}" "$@"
echo "compiles for ${platforms[*]}"
