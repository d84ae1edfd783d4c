//! Says what to install if Z3 is missing, instead of leaving that to the linker.

fn main() {
    println!("cargo::rerun-if-env-changed=Z3_LIBRARY_PATH_OVERRIDE");
    let is_found = pkg_config::Config::new().cargo_metadata(false).env_metadata(true).probe("z3").is_ok();
    if !is_found && std::env::var_os("Z3_LIBRARY_PATH_OVERRIDE").is_none() {
        println!(
            "cargo::error=faultnet needs Z3 4.8.12 or later, and pkg-config to find it. Install them with \
             `apt install libz3-dev pkg-config`, `dnf install z3-devel pkgconf-pkg-config`, `pacman -S z3 pkgconf` or \
             `brew install z3 pkgconf`; or set Z3_LIBRARY_PATH_OVERRIDE to the folder that holds libz3."
        );
    }
}
