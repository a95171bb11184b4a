# Builds HumanEvalPack's crates from Debian's sources, so that a program needs only rustc.
set -e
mkdir src .cargo
: >src/lib.rs
cat >Cargo.toml <<END
[package]
name = "crates"
version = "1.0.0"
[dependencies]
rand = "0.8"
regex = { version = "1", default-features = false, features = ["std", "unicode"] }
md5 = "0.7"
[profile.dev]
debug = false
END
cat >.cargo/config.toml <<END
[source.crates-io]
replace-with = "debian"
[source.debian]
directory = "/usr/share/cargo/registry"
END
cargo build --offline --quiet --jobs 2
rm target/debug/deps/libcrates-*
cp target/debug/deps/*.rlib warm
rustc --edition 2021 --crate-type rlib -C metadata=older rand.rs -o warm/librand.rlib -L warm \
    --extern newer="$(echo warm/librand-*.rlib)"
