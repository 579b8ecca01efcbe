#!/bin/sh
# Puts the repository's own files in corpus/, in the form that each target takes. It needs SDCC.
set -eu
cd "$(dirname "$0")/.."
corpus=$PWD/fuzz/corpus
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# seed TARGET FILE: keeps standard input as the target's form of that file.
seed() {
    mkdir -p "$corpus/$1"
    cat >"$corpus/$1/$(echo "$2" | tr / -)"
}

# The digit for the family that a file is meant for.
family() {
    case $1 in *z80*) printf 1 ;; *stm8*) printf 2 ;; *) printf 0 ;; esac
}

# each TARGET FILE...: seeds a target that takes a family and one file.
each() {
    target=$1
    shift
    for file; do { family "$file" && cat "$file"; } | seed "$target" "$file"; done
}

each board examples/*/board.toml tests/*/*/board.toml tests/s51/units/*/board.toml
each chip sim-*/chips/*.toml
each script tests/core/unit/*.cmd tests/core/console/*/*.cmd tests/core/source/*/*.cmd tests/*/*-in-scripts/*.cmd
for table in tests/core/unit/tables/*; do
    { printf '0for row in "data"\nprint row\nend\n\0' && cat "$table"; } | seed script "$table"
done
for waveform in tests/s51/vcd-input/*.vcd; do
    { printf '0set hw vcd input data\nset hw vcd start\nstep 1 ms\n\0' && cat "$waveform"; } | seed script "$waveform"
done
for config in small z80 stm8; do seed hex $config <tests/core/unit/pinned/$config/image.ihx; done
mkdir -p "$corpus/source"
cp tests/core/unit/*.[ch] examples/clock/src/* "$corpus/source"
${CARGO:-cargo} run --release --example keil-seeds "$corpus"

cd "$scratch"
cat >fw.c <<'END'
enum mode { IDLE, BUSY };
struct reading { char channel; int values[2]; unsigned low : 3; struct reading *next; } last;
static long add(char a, enum mode b) { volatile long sum = a + b; return sum; }
void main(void) { last.low = add(last.channel, BUSY); }
END
for port in mcs51 z80 stm8; do
    sdcc -m$port --debug -Wl-j fw.c
    {
        family $port
        for file in fw.ihx fw.map fw.cdb fw.noi fw.mem fw.rst fw.lst fw.rel fw.c; do
            test ! -f $file || tr -s ' \t' <$file
            printf '\0'
        done
    } | seed sdcc $port
    test ! -f fw.omf || seed omf sdcc <fw.omf
    find . -type f ! -name fw.c -delete
done
sdcc -mstm8 --debug --out-fmt-elf fw.c
seed elf sdcc <fw.elf
