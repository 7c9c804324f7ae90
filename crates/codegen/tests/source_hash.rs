//! The hash by which one build knows another's code.

#[allow(dead_code, reason = "its `main` is cargo's to call")]
#[path = "../build.rs"]
mod build;

use std::fs;

fn hash(files: &[(&str, &str)]) -> u128 {
    let package = tempfile::tempdir().unwrap();
    fs::create_dir_all(package.path().join("src/deep")).unwrap();
    for (name, contents) in files {
        fs::write(package.path().join(name), contents).unwrap();
    }
    build::hash_sources(package.path()).unwrap()
}

#[test]
fn only_the_sources_count() {
    let (a, b) = (("src/a.rs", "a\n"), ("src/deep/b.rs", "b\n"));
    let original = hash(&[a, b]);
    assert_eq!(
        original,
        hash(&[b, ("src/a.rs", "a\r\n"), ("src/.a.rs.swp", "?"), ("src/a.rs~", "?"), ("Cargo.toml", "?")])
    );
    for changed in [("src/deep/b.rs", "c\n"), ("src/deep/c.rs", "")] {
        assert_ne!(original, hash(&[a, b, changed]), "{changed:?}");
    }
}

#[test]
fn the_crate_carries_the_hash_of_its_present_sources() {
    let present = build::hash_sources(env!("CARGO_MANIFEST_DIR").as_ref()).unwrap();
    assert_eq!(laneway_codegen::SOURCE_HASH, format!("{present:032x}"));
}
