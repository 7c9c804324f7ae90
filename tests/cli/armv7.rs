//! Compiling for ARMv7 here, and running there.

use super::*;

#[test]
fn an_artefact_for_armv7_is_a_32_bit_elf_file() {
    let folder = Folder::new();
    folder.laneway(["compile", "--target", "armv7", MANDELBROT, "-o", "out"]).success();
    let bytes = folder.read("out");
    let (class, machine, flags) = (bytes[4], &bytes[18..20], &bytes[36..40]);
    assert_eq!((class, machine, flags), (1, &40u16.to_le_bytes()[..], &0x0500_0400u32.to_le_bytes()[..]));
}

#[test]
#[ignore = "needs qemu-arm"]
fn an_artefact_has_the_same_bytes_wherever_it_is_compiled_and_runs_there() {
    let folder = Folder::new();
    let compile = |out| ["compile", "--target", "armv7", MANDELBROT, "-o", out];
    folder.laneway(compile("here")).success();
    folder.on_arm("cortex-a9", compile("there")).success();
    assert!(folder.read("here") == folder.read("there"));
    assert_eq!(folder.on_arm("cortex-a9", ["run", "--allow-precompiled", "here"]).success(), PICTURE);
}

#[test]
#[ignore = "needs qemu-arm"]
fn a_feature_that_the_cpu_lacks_is_refused() {
    Folder::new().on_arm("cortex-a9", ["run", "--features", "+idiv", MANDELBROT]).fails(1, &["idiv"]);
}

#[test]
#[ignore = "needs qemu-arm"]
fn a_cpu_without_neon_is_detected() {
    let folder = Folder::new();
    for cpu in ["cortex-a9,neon=off", "cortex-r5f"] {
        folder.on_arm(cpu, ["run", "--target", "armv7", MANDELBROT]).fails(1, &["neon"]);
        assert_eq!(folder.on_arm(cpu, ["run", MANDELBROT]).success(), PICTURE);
    }
    folder.on_arm("cortex-r5f", ["run", "--features", "+d32", MANDELBROT]).fails(1, &["d32"]);
}

#[test]
#[ignore = "needs qemu-arm"]
fn only_the_flushing_mode_loses_subnormals() {
    let folder = Folder::with(
        "double.wat",
        r#"(func (export "f") (param i32) (result i32)
             (i32x4.extract_lane 2 (f32x4.add (i32x4.splat (local.get 0)) (i32x4.splat (local.get 0)))))"#,
    );
    for (features, sum) in [("", "6\n"), ("+flush-subnormals", "0\n")] {
        let args = ["run", "--features", features, "--invoke", "f", "double.wat", "3"];
        assert_eq!(folder.on_arm("cortex-a9", args).success(), sum);
    }
}
