fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // With the name, a linked copy and a preloaded one load once. Our threads rule out unloading.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libVT.so,-z,nodelete");
    }
}
