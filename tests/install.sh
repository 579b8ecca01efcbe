# `make check-install`: installs the last commit in each way, or in those that are named, and takes a new suite to
# green with each binary.
# shellcheck disable=SC2030,SC2031 # Each subshell has a PATH of its own.
set -eu
ways=${*:-archive wheel git make packages}
top=$(git rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The ways share their dependencies. In target/ itself, cargo would take this build for one of the working tree.
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$top/target/installs}"

# try FOLDER: uses the binary under $scratch/FOLDER, in an empty folder.
try() (
    echo "== trying the binary in $1"
    PATH=$scratch/$1/bin:$PATH
    test "$(command -v blessim)" = "$scratch/$1/bin/blessim"
    mkdir "$scratch/$1/suite"
    cd "$scratch/$1/suite"
    # Between them these need blessim.h, test-lib.mk and the report's style sheet.
    for test in s51/hello z80/hello s51/made; do blessim new $test; done
    # shellcheck disable=SC2016 # This is for make to expand.
    printf 'stdout: main.ihx\n\t$(call run-sim)\ninclude test-lib.mk\n' >tests/s51/made/Makefile
    blessim test --pin --html report.html >log
    grep -x 'ok: 3 passed' log
    grep -q '<style>' report.html
)

has_extras() {
    test -s "$1/include/blessim.h"
    grep -q junit "$1/share/man/man1/blessim-test.1"
    for script in bash-completion/completions/blessim zsh/site-functions/_blessim fish/vendor_completions.d/blessim.fish; do
        grep -q junit "$1/share/$script"
    done
}

dist=$scratch/dist
make_dist() {
    if test -d "$dist"; then return; fi
    make -C checkout dist PROFILE=dev
    mv checkout/target/dist "$dist"
    (cd "$dist" && sha256sum --check SHA256SUMS)
}

# job FILE CHECKSUM: runs the commands of the job that docs/ci.md gives for FILE, on the suite of the archive.
job() (
    mkdir "$scratch/runner"
    trap 'rm -rf "$scratch/runner"' EXIT
    export HOME="$scratch/runner" RUNNER_TEMP="$scratch/runner" GITHUB_PATH="$scratch/runner/path" PATH=/usr/bin:/bin
    export BLESSIM_URL="file://$archive" BLESSIM_SHA256="$2" CI_NODE_INDEX=1 CI_NODE_TOTAL=1
    # GitHub reads its file of folders between two steps.
    # shellcheck disable=SC2016
    commands=$(sed -n "\|^# $1\$|,/^\`\`\`/p" archive/share/doc/blessim/docs/ci.md |
        sed -n -E 's/^ *(- )?(run: )?((curl|echo|mkdir|tar|export|blessim) .*)/\3/p' |
        sed '/GITHUB_PATH/a PATH=$(cat "$GITHUB_PATH"):$PATH')
    cd archive/suite
    rm -f junit.xml
    sh -ec "$commands
        test \"\$(command -v blessim)\" -ef \"\$(find \"\$HOME\" -path '*/bin/blessim')\"" && grep -q s51/made junit.xml
)

by_archive() {
    make_dist
    archive=$(echo "$dist"/*.tar.gz)
    mkdir archive
    tar -xzf "$archive" -C archive --strip-components 1
    has_extras archive
    for file in README.md LICENSE-MIT LICENSE-APACHE docs/install.md; do test -s "archive/share/doc/blessim/$file"; done
}

try_jobs() {
    for file in .github/workflows/firmware.yml .gitlab-ci.yml; do
        echo "== running the job of $file"
        job $file "$(sed -n 's/ .*\.tar\.gz$//p' "$dist/SHA256SUMS")"
        if job $file "$(echo other | sha256sum | cut -d ' ' -f 1)"; then
            echo 'the job took an archive with another checksum' >&2
            exit 1
        fi
    done
}

by_wheel() {
    make_dist
    python3 -m venv wheel
    wheel/bin/pip install --quiet --no-index "$dist"/*.whl
    wheel/bin/python -c 'import blessim'
}

by_git() {
    cargo install --debug --locked --git "file://$scratch/checkout" --root git blessim
}

by_make() {
    make -C checkout install FLAGS=--debug DESTDIR="$scratch" PREFIX=/make
    has_extras make
}

by_packages() (
    rm -f "$CARGO_TARGET_DIR"/package/blessim*.crate
    (cd checkout && cargo package --workspace --exclude blessim-python --locked --no-verify)

    # No registry has the libraries, so the unpacked ones stand in.
    mkdir -p unpacked/.cargo
    cd unpacked
    echo '[patch.crates-io]' >.cargo/config.toml
    for package in "$CARGO_TARGET_DIR"/package/blessim*.crate; do
        name=$(basename "${package%-*}")
        mkdir "$name"
        tar -xzmf "$package" -C "$name" --strip-components 1
        for file in README.md LICENSE-MIT LICENSE-APACHE; do test -s "$name/$file"; done
        for folder in tests baselines; do test ! -e "$name/$folder"; done
        test "$name" = blessim || echo "$name.path = '$name'" >>.cargo/config.toml
    done
    cargo update --workspace --manifest-path blessim/Cargo.toml
    cargo install --debug --locked --path blessim --root ../packages
)

cd "$scratch"
git clone --quiet "$top" checkout
for way in $ways; do "by_$way"; done
# No binary may need the sources that it was built from.
rm -rf checkout unpacked
for way in $ways; do try "$way"; done
if test -d archive; then try_jobs; fi
