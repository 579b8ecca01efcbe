#!/bin/sh
# with-std.sh TARGET COMMAND...: runs a command, such as cargo, that builds for another system.
#
# If `rustup target add` has installed the target's standard library, that is all. Otherwise cargo is told to build
# the library from its source: the folder that RUST_SRC names, or where `rustup component add rust-src` puts it.
set -eu
target=$1
shift

if ! test -d "$(rustc --print target-libdir --target "$target")"; then
    library=${RUST_SRC:-$(rustc --print sysroot)/lib/rustlib/src/rust}/library
    if ! test -d "$library"; then
        echo "Rust has no standard library for $target. Run 'rustup target add $target', or set RUST_SRC" >&2
        exit 1
    fi
    export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std __CARGO_TESTS_ONLY_SRC_ROOT="$library"
    # RUSTC_BOOTSTRAP changes how macros are built. In one folder, this build and an ordinary one would undo each other.
    export CARGO_BUILD_BUILD_DIR="${CARGO_TARGET_DIR:-$PWD/target}/with-std"
    if test "$target" = x86_64-pc-windows-gnu; then
        # Every program is linked with these two objects, which cargo does not build.
        objects=$PWD/target/$target/startup
        mkdir -p "$objects"
        for name in rsbegin rsend; do
            test -f "$objects/$name.o" ||
                rustc --target "$target" --emit obj -o "$objects/$name.o" "$library/rtstartup/$name.rs"
        done
        export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS="-L $objects"
    fi
fi
exec "$@"
