# A release, as far as the page looks into it. `make check-install` tries a real one.
name=blessim-0.1.0-x86_64-unknown-linux-gnu
mkdir -p $name/bin
ln -s "$(command -v blessim)" $name/bin/blessim
tar -czf $name.tar.gz $name
rm -r $name
sha256sum $name.tar.gz >SHA256SUMS
