//! Compiling for AArch64 here, and running there.

use super::*;

#[test]
fn an_artefact_for_aarch64_is_a_64_bit_elf_file() {
    let folder = Folder::new();
    folder.laneway(["compile", "--target", "aarch64", MANDELBROT, "-o", "out"]).success();
    let bytes = folder.read("out");
    assert_eq!((bytes[4], &bytes[18..20]), (2, &183u16.to_le_bytes()[..]));
}

#[test]
#[ignore = "needs qemu-aarch64"]
fn an_artefact_has_the_same_bytes_wherever_it_is_compiled_and_runs_there() {
    let folder = Folder::new();
    let compile = |out| ["compile", "--target", "aarch64", MANDELBROT, "-o", out];
    folder.laneway(compile("here.elf")).success();
    folder.on_aarch64("-cpu cortex-a53", compile("there")).success();
    assert!(folder.read("here.elf") == folder.read("there"));
    assert_eq!(folder.on_aarch64("-cpu cortex-a53", ["run", "here.elf"]).success(), PICTURE);
}

#[test]
#[ignore = "needs qemu-aarch64 and aarch64-linux-gnu-gcc"]
fn pages_may_have_16_or_64_kibibytes() {
    let folder = Folder::with("pages.c", include_str!("pages.c"));
    folder.write(
        "edges.wast",
        r#"(module (memory 1) (data (i32.const 65535) "\07")
             (func (export "load") (param i32) (result i32) (i32.load8_u (local.get 0)))
             (func (export "grow") (drop (memory.grow (i32.const 1))))
             (func $recurse (export "recurse") (call $recurse)))
           (assert_return (invoke "load" (i32.const 65535)) (i32.const 7))
           (assert_trap (invoke "load" (i32.const 65536)) "out of bounds memory access")
           (invoke "grow")
           (assert_return (invoke "load" (i32.const 65536)) (i32.const 0))
           (assert_exhaustion (invoke "recurse") "call stack exhausted")"#,
    );
    folder.laneway(["compile", "--target", "aarch64", MANDELBROT, "-o", "out.elf"]).success();
    for page in ["-DPAGE=16384", "-DPAGE=65536"] {
        let build = ["-shared", "-fPIC", page, "-o", "pages.so", "pages.c"];
        Outcome::of(folder.command("aarch64-linux-gnu-gcc").args(build)).success();
        let run = |args: [&str; 2]| folder.on_aarch64("-cpu cortex-a53 -E LD_PRELOAD=./pages.so", args).success();
        assert_eq!(run(["wast", "edges.wast"]), "6 passed, 0 failed, 0 skipped\n");
        // The second run of the text maps what the first has cached.
        for file in ["out.elf", MANDELBROT, MANDELBROT] {
            assert_eq!(run(["run", file]), PICTURE);
        }
    }
}

#[test]
#[ignore = "needs qemu-aarch64"]
fn dot_products_are_detected() {
    let args = ["run", "--features", "+dotprod", MANDELBROT];
    Folder::new().on_aarch64("-cpu cortex-a53", args).fails(1, &["dotprod"]);
    assert_eq!(Folder::new().on_aarch64("-cpu neoverse-n1", args).success(), PICTURE);
}
