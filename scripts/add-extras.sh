#!/bin/sh
# add-extras.sh PREFIX: adds the header to PREFIX/bin/blessim and, on Unix, its manual pages and completions.
set -eu
mkdir -p "$1/include"
cp "$(dirname "$0")/../sim-driver/include/blessim.h" "$1/include"
cd "$1"
if test -f bin/blessim; then
    mkdir -p share/bash-completion/completions share/zsh/site-functions share/fish/vendor_completions.d
    bin/blessim man share/man/man1
    bin/blessim completions bash >share/bash-completion/completions/blessim
    bin/blessim completions zsh >share/zsh/site-functions/_blessim
    bin/blessim completions fish >share/fish/vendor_completions.d/blessim.fish
fi
