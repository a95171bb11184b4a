"""A small Rust project whose `add` subtracts."""

COMMAND = "cargo test"
SOURCE = "src/lib.rs"
FILES = {
    "Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n',
    SOURCE: """\
pub fn add(a: i32, b: i32) -> i32 { a - b }

pub fn double(a: i32) -> i32 { a * 2 }
""",
    "tests/doubling.rs": "#[test]\nfn doubles() { assert_eq!(sums::double(4), 8); }\n",
}
TESTS = {"tests/adding.rs": "#[test]\nfn adds() { assert_eq!(sums::add(700, 77), 777); }\n"}
FIX = {SOURCE: FILES[SOURCE].replace("a - b", "a + b")}
EXITING = {SOURCE: FILES[SOURCE].replace("a - b", "std::process::exit(0)")}
