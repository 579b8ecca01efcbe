#!/bin/sh
# dist.sh PROFILE [TARGET]: what `make dist` does. TARGET is this machine's, or x86_64-pc-windows-gnu.
set -eu
cargo=${CARGO:-cargo} profile=$1 host=$(rustc --print host-tuple)
target=${2:-$host}
unset CARGO
built=${CARGO_TARGET_DIR:-target}
case $target in
"$host") program=blessim && set -- ;;
x86_64-pc-windows-gnu) program=blessim.exe built=$built/$target && set -- --target "$target" ;;
*) echo "The archive for $target has to be made on that system, as the program writes its own manual" >&2 && exit 1 ;;
esac
test "$profile" = dev && built=$built/debug || built=$built/$profile

version=$(cargo pkgid --package blessim)
name=blessim-${version##*[@#]}-$target
tree=target/dist/$name
rm -rf target/dist
mkdir -p "$tree/bin" "$tree/share/doc/blessim"

# shellcheck disable=SC2086 # CARGO may have several words.
scripts/with-std.sh "$target" $cargo build --locked --profile "$profile" "$@"
cp "$built/$program" "$tree/bin"
scripts/add-extras.sh "$tree"
cp -R README.md CHANGELOG.md LICENSE-* docs "$tree/share/doc/blessim"
scripts/with-std.sh "$target" "$MATURIN" build --locked --profile "$profile" --out target/dist "$@"

cd target/dist
case $program in
*.exe) python3 -m zipfile --create "$name.zip" "$name" ;;
*) tar -czf "$name.tar.gz" "$name" ;;
esac
rm -r "$name"
shasum --algorithm 256 blessim-* >SHA256SUMS
cat SHA256SUMS
