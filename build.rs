//! Links the program at a fixed address on Linux.
//!
//! Otherwise the loader has to correct 27,000 pointers at each start, which is a fifth of the time of a tiny run. GCC's
//! and Debian's Python's programs are linked so for the same reason. The stack, the heap, the libraries and compiled
//! firmware still get random addresses.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
