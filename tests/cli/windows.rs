//! The build for Windows, under Wine, where `Z:` is the root.

use super::run::{guest, print_strings};
use super::*;

fn with_drive(path: &std::path::Path) -> String {
    format!("Z:{}", path.display()).replace('/', "\\")
}

#[test]
#[ignore = "needs Wine"]
fn an_artefact_has_the_same_bytes_on_both_systems_and_runs_on_either() {
    let folder = Folder::with("m.wat", fs::read(MANDELBROT).unwrap());
    folder.laneway(["compile", "m.wat", "-o", "here.elf"]).success();
    folder.on_windows(["compile", "m.wat", "-o", "there.elf"]).success();
    assert!(folder.read("here.elf") == folder.read("there.elf"));
    assert_eq!(folder.on_windows([r".\here.elf"]).success(), PICTURE);
}

#[test]
#[ignore = "needs Wine"]
fn an_object_is_coff_unless_it_is_for_arm() {
    let folder = Folder::with("m.wat", include_str!("../../examples/brighten.wat"));
    folder.laneway(["compile", "--emit", "object", "--object-format", "coff", "m.wat"]).success();
    let from_linux = folder.read("m.o");
    folder.on_windows(["compile", "--emit", "object", "m.wat"]).success();
    assert!(from_linux.starts_with(&0x8664u16.to_le_bytes()) && folder.read("m.o") == from_linux);
    folder.on_windows(["compile", "--emit", "object", "--target", "armv7", "m.wat"]).success();
    assert!(folder.read("m.o").starts_with(b"\x7fELF"));
}

#[test]
#[ignore = "needs Wine"]
fn an_output_may_be_the_null_device_but_not_the_input() {
    let folder = Folder::with("m", "(module)");
    folder.on_windows(["compile", "m", "-o", "NUL"]).success();
    folder.on_windows(["compile", "m", "-o", r".\M"]).fails(1, &["is the input"]);
    assert_eq!(folder.names(), ["m"]);
}

#[test]
#[ignore = "needs Wine"]
fn arguments_and_variables_reach_the_guest_as_utf_8() {
    let printed = print_strings("args").on_windows(["guest.wat", "größe 日本😀", "a\"b\\"]).success();
    assert_eq!(printed, "guest.wat\0größe 日本😀\0a\"b\\\0");
    assert_eq!(print_strings("environ").on_windows(["--env", "É=ü=1", "guest.wat"]).success(), "É=ü=1\0");
}

#[test]
#[ignore = "needs Wine"]
fn a_folder_may_have_a_drive_letter_and_its_name_has_slashes() {
    let folder = guest(
        "(drop (call $dir_name (i32.const 3) (i32.const 1024) (i32.const 1000))) (drop (call $print (i32.const 1000)))
         (drop (call $path_open (i32.const 3) (i32.const 1) (i32.const 67) (i32.const 4)
           (i32.const 0) (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 16)))
         (call $copy (i32.load (i32.const 16)))",
    );
    fs::create_dir(folder.path("données")).unwrap();
    folder.write("données/note", ": inside");
    let host = with_drive(&folder.path("données"));
    for (grant, name) in [(format!("{host}::/data"), "/data".into()), (host.clone(), host.replace('\\', "/"))] {
        let printed = folder.on_windows(["--dir", &grant, "guest.wat"]).success();
        assert_eq!(printed.replace('\0', ""), name + ": inside");
    }
    folder.on_windows(["--dir", r"Q:\none", "guest.wat"]).fails(1, &[r"cannot grant the folder Q:\none"]);
}

#[test]
#[ignore = "needs Wine"]
fn the_cache_is_used_filled_after_a_lazy_run_and_closed_to_forgeries() {
    let folder = super::lazy::large_module();
    let get = |options: &[&str]| {
        let mut command = folder.wine();
        command.env("LANEWAY_CACHE_DIR", with_drive(&folder.cache())).env("RAYON_NUM_THREADS", "1");
        assert_eq!(Outcome::under_wine(command.args(options).args(["--invoke", "get", "m.wasm"])).success(), "7\n");
    };
    let identity = || std::os::unix::fs::MetadataExt::ino(&folder.entry().metadata().unwrap());
    get(&[]);
    let (kept, first) = (folder.await_entry(), identity());
    get(&["--compile", "eager"]);
    assert_eq!(identity(), first, "it was not written again");

    // The same bytes, in a file that a guest could have made.
    folder.write("copy", kept);
    fs::rename(folder.path("copy"), folder.entry()).unwrap();
    let forged = identity();
    get(&["--compile", "eager"]);
    assert_ne!(identity(), forged);
}

#[test]
#[ignore = "needs Wine"]
fn a_timeout_stops_a_loop_a_sleep_and_a_wait() {
    let module = r#"(import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
      (memory (export "memory") 1 1 shared)
      (func $spins (export "spins") (loop br 0))
      (func $waits (export "waits") (drop (memory.atomic.wait32 (i32.const 0) (i32.const 0) (i64.const -1))))
      (func $sleeps (export "sleeps")
        (i32.store (i32.const 144) (i32.const 1)) (i64.store (i32.const 152) (i64.const 0x7fffffffffffffff))
        (drop (call $poll (i32.const 128) (i32.const 256) (i32.const 1) (i32.const 8))))"#;
    let folder = Folder::with("m.wat", module);
    for name in ["spins", "waits", "sleeps"] {
        folder.on_windows(["--timeout", "500ms", "--invoke", name, "m.wat"]).fails(134, &["time limit exceeded", name]);
    }
}
