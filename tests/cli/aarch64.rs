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
fn an_artefact_has_the_same_bytes_wherever_it_is_compiled_and_runs_with_any_page_size() {
    let folder = Folder::new();
    let compile = |out| ["compile", "--target", "aarch64", MANDELBROT, "-o", out];
    folder.laneway(compile("here.elf")).success();
    folder.on_aarch64("-cpu cortex-a53", compile("there")).success();
    assert!(folder.read("here.elf") == folder.read("there"));
    for (page, file) in [4096, 16384, 65536].into_iter().flat_map(|page| [(page, "here.elf"), (page, MANDELBROT)]) {
        assert_eq!(folder.on_aarch64(&format!("-cpu cortex-a53 -p {page}"), ["run", file]).success(), PICTURE);
    }
}

#[test]
#[ignore = "needs qemu-aarch64"]
fn dot_products_are_detected() {
    let args = ["run", "--features", "+dotprod", MANDELBROT];
    Folder::new().on_aarch64("-cpu cortex-a53", args).fails(1, &["dotprod"]);
    assert_eq!(Folder::new().on_aarch64("-cpu neoverse-n1", args).success(), PICTURE);
}
