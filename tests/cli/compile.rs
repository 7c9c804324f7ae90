//! `laneway compile`, and running what it writes.

use super::*;

fn compiled(target: &str) -> Folder {
    let folder = Folder::new();
    assert_eq!(folder.laneway(["compile", "--target", target, MANDELBROT, "-o", "out"]).success(), "");
    folder
}

#[test]
fn an_artefact_runs() {
    let folder = compiled("native");
    assert_eq!(folder.names(), ["out"]);
    assert_eq!(folder.laneway(["run", "--allow-precompiled", "out"]).success(), PICTURE);
    for name in ["out.elf", "out.cwasm"] {
        folder.write(name, folder.read("out"));
        assert_eq!(folder.laneway(["run", name]).success(), PICTURE);
    }
}

#[test]
fn an_artefact_needs_a_name_or_a_flag_that_says_so_even_once_it_is_cached() {
    let folder = compiled("native");
    folder.write("m.wat", r#"(func (export "_start"))"#);
    assert_eq!(folder.piping("out", ["--allow-precompiled", "-"]).success(), PICTURE);
    for cache in [&[][..], &["--no-cache"]] {
        folder.laneway([cache, &["out"]].concat()).fails(1, &["native code", "--allow-precompiled"]);
        folder.laneway([cache, &["--preload", "a=out", "m.wat"]].concat()).fails(1, &["native code"]);
        folder.piping("out", [cache, &["-"]].concat()).fails(1, &["<stdin>", "native code", "--allow-precompiled"]);
    }
}

#[test]
fn a_dash_is_standard_input_or_output() {
    let folder = compiled("native");
    let mut command = folder.command(LANEWAY);
    let piped = command.args(["compile", "-", "-o", "-"]).stdin(fs::File::open(MANDELBROT).unwrap()).output().unwrap();
    assert!(piped.stdout == folder.read("out") && folder.names() == ["out"]);
    folder.write("m", "(module)");
    folder.piping("m", ["compile", "-", "-o", "m"]).fails(1, &["input"]);
}

#[test]
fn the_thread_count_changes_no_byte() {
    let folder = compiled("x86-64-v3");
    for threads in ["1", "5"] {
        folder.laneway(["compile", "--target", "x86-64-v3", "--threads", threads, MANDELBROT, "-o", "again"]).success();
        assert!(folder.read("again") == folder.read("out"));
    }
}

#[test]
fn an_artefact_under_the_name_of_a_module_is_refused() {
    let folder = compiled("native");
    for name in ["m.wasm", "m.wat", "M.WASM", ".wasm"] {
        folder.write(name, folder.read("out"));
        folder.laneway(["run", name]).fails(1, &[name, "native code"]);
        folder.laneway(["run", "--allow-precompiled", name]).fails(1, &[name, "native code"]);
        folder.laneway(["compile", MANDELBROT, "-o", name]).fails(1, &[name, "native code"]);
    }
    folder.laneway(["compile", "out", "-o", "again"]).fails(1, &["out", "native code"]);
}

#[test]
fn a_damaged_artefact_is_refused() {
    let folder = compiled("native");
    let whole = folder.read("out");
    for len in [4, 64, whole.len() / 2, whole.len() - 1] {
        folder.write("cut.elf", &whole[..len]);
        folder.laneway(["run", "cut.elf"]).fails(1, &["cut.elf", "damaged"]);
    }
}

#[test]
fn a_failure_leaves_every_file_as_it_was() {
    let folder = Folder::with("bad.wat", "(module (func (result i32)))");
    folder.write("good", "(module)");
    folder.write("out", "earlier");
    std::os::unix::fs::symlink("good", folder.path("link")).unwrap();
    folder.laneway(["compile", "bad.wat", "-o", "out"]).fails(1, &["bad.wat"]);
    folder.laneway(["compile", "good", "-o", "./good"]).fails(1, &["input"]);
    folder.laneway(["compile", "good", "-o", "link"]).fails(1, &["input"]);
    folder.laneway(["compile", "good", "-o", "absent/out"]).fails(1, &["absent/out"]);
    folder.laneway(["compile", "good", "-o", "."]).fails(1, &["directory"]);

    // A limit on the size of files stands in for a full disk.
    let script = r#"trap '' XFSZ; ulimit -f 1; exec "$0" compile "$1" -o out"#;
    Outcome::of(folder.command("sh").args(["-c", script, LANEWAY, MANDELBROT])).fails(1, &["out"]);

    assert_eq!(folder.names(), ["bad.wat", "good", "link", "out"]);
    assert_eq!((folder.read("good"), folder.read("out")), (b"(module)".into(), b"earlier".into()));
}

#[test]
fn an_output_that_is_a_link_or_a_pipe_stays_one() {
    let folder = compiled("native");
    folder.write("real", "earlier");
    std::os::unix::fs::symlink("real", folder.path("link")).unwrap();
    folder.laneway(["compile", MANDELBROT, "-o", "link"]).success();
    assert!(folder.path("link").is_symlink() && folder.read("real") == folder.read("out"));
    let piped = folder.command(LANEWAY).args(["compile", MANDELBROT, "-o", "/proc/self/fd/1"]).output().unwrap();
    assert!(piped.stdout == folder.read("out"));
}

#[test]
#[ignore = "needs objdump"]
fn objdump_shows_named_functions_of_vector_instructions() {
    for (target, multiply) in [("x86-64-v2", "\tmulps "), ("x86-64-v3", "\tvmulps ")] {
        let listing = Outcome::of(compiled(target).command("objdump").args(["-d", "out"])).success();
        for expected in ["steps>:", "shade>:", "draw_row>:", "main>:", multiply] {
            assert!(listing.contains(expected), "no {expected:?} in {listing}");
        }
        assert!(!listing.contains("(bad)"), "{listing}");
    }
}

#[test]
#[ignore = "needs qemu-x86_64"]
fn an_artefact_for_a_newer_cpu_is_compiled_again() {
    assert_eq!(compiled("x86-64-v3").on_nehalem(["run", "--allow-precompiled", "out"]).success(), PICTURE);
}

const TWO_LOADS: &str = r#"(module (memory 1)
  (func $square (param i32) (result i32) (i32.mul (i32.load (local.get 0)) (i32.load (local.get 0)))))"#;

#[test]
fn print_after_shows_the_ir_as_a_pass_leaves_it() {
    let folder = Folder::with("m.wat", TWO_LOADS);
    let print_after = |pass| folder.laneway(["compile", "m.wat", "-o", "out", "--print-after", pass]);
    for (pass, loads) in [("redundant-params", 2), ("redundant-loads", 1)] {
        let text = print_after(pass).success();
        assert!(text.starts_with("; square\n") && text.matches("load.i32").count() == loads, "{text}");
        assert_eq!(text.parse::<laneway_codegen::ir::Program>().unwrap().functions.len(), 1);
    }
    print_after("inline").fails(1, &["inline", "redundant-loads", "widen"]);
}

#[test]
fn time_passes_has_a_line_for_each_pass() {
    let table = Folder::with("m.wat", TWO_LOADS).laneway(["compile", "m.wat", "-o", "out", "--time-passes"]).success();
    let names: Vec<_> = table.lines().filter_map(|line| line.split(' ').next()).collect();
    let expected: Vec<_> =
        ["translate"].into_iter().chain(laneway_codegen::Compiler::passes()).chain(["total"]).collect();
    assert_eq!(names, expected);
    assert!(table.ends_with("ms 100.0%\n"), "{table}");
}

#[test]
fn remarks_say_what_became_of_each_innermost_loop() {
    let module = r#"(module (memory 1) (func $kernel (param $at i32) (param $n i32) (result v128) (local $sum v128)
      (loop $square
        (v128.store (local.get $at) (f32x4.mul (v128.load (local.get $at)) (v128.load (local.get $at))))
        (br_if $square (local.tee $at (i32.sub (local.get $at) (i32.const 16)))))
      (loop $scalar (br_if $scalar (local.tee $at (i32.load (local.get $at)))))
      (loop $add
        (local.set $sum (f32x4.add (local.get $sum) (v128.load (local.get $n))))
        (br_if $add (local.tee $n (i32.sub (local.get $n) (i32.const 16)))))
      (local.get $sum)))"#;
    let folder = Folder::with("m.wat", module);
    let compile = |options: &[&str]| folder.laneway(["compile", "m.wat", "-o", "out"].iter().chain(options));
    let remarks = compile(&["--remarks", "--target", "x86-64-v4"]).success();
    let [square, scalar, add] = remarks.lines().collect::<Vec<_>>()[..] else { panic!("{remarks}") };
    assert!(square.starts_with("kernel: loop 1") && square.contains("widened to 512 bits, 4 iterations"), "{square}");
    assert!(scalar.starts_with("kernel: loop 2 (scalar): not vectorised"), "{scalar}");
    assert!(add.starts_with("kernel: loop 3") && add.contains("not widened") && add.contains("float sum"), "{add}");
    assert!(compile(&["--remarks", "--target", "x86-64-v4,+prefer-256"]).success().contains("to 256 bits"));

    let with_64_bits = r#"(memory i64 1) (func (param $at i64) (param $end i64) (loop
      (v128.store (local.get $at) (f32x4.neg (v128.load (local.get $at))))
      (br_if 0 (i64.lt_u (local.tee $at (i64.add (local.get $at) (i64.const 16))) (local.get $end)))))"#;
    let remarks = Folder::with("m.wat", with_64_bits).laneway([
        "compile",
        "m.wat",
        "-o",
        "out",
        "--remarks",
        "--target",
        "x86-64-v4",
    ]);
    assert!(remarks.success().contains("widened to 512 bits"));

    // The size in the only program header.
    let code_bytes = || u64::from_le_bytes(*folder.read("out")[96..].first_chunk().unwrap());
    let wide = code_bytes();
    compile(&["--target", "x86-64-v4,+prefer-256", "--no-widen"]).success();
    assert!(code_bytes() < wide);
    compile(&["--remarks", "--target", "x86-64"]).fails(1, &["x86-64", "neither widened nor vectorised"]);
}

#[test]
fn without_a_name_the_artefact_is_the_inputs_as_cwasm_in_this_folder() {
    let folder = Folder::new();
    folder.laneway(["compile", MANDELBROT]).success();
    assert_eq!(folder.names(), ["mandelbrot.cwasm"]);
    assert_eq!(folder.laneway(["run", "mandelbrot.cwasm"]).success(), PICTURE);
    fs::copy(MANDELBROT, folder.path("text.cwasm")).unwrap();
    folder.laneway(["compile", "text.cwasm"]).fails(1, &["is the input"]);
}

#[test]
fn a_loop_over_shared_memory_is_vectorised_only_if_it_stores_every_element() {
    let remark = |memory: &str, is_conditional: bool| {
        let store = "(i32.store (local.get 0) (i32.const 7))";
        let body = if is_conditional { format!("(if (i32.load (local.get 0)) (then {store}))") } else { store.into() };
        let next = "(br_if 0 (i32.ne (local.tee 0 (i32.add (local.get 0) (i32.const 4))) (local.get 1)))";
        let folder = Folder::with("m.wat", format!("(memory {memory}) (func (param i32 i32) (loop {body} {next}))"));
        folder.laneway(["compile", "--target", "x86-64-v3", "--remarks", "m.wat"]).success()
    };
    assert!(remark("1", true).contains("loop 1 (scalar): vectorised to 256 bits"));
    assert!(remark("1 1 shared", false).contains("loop 1 (scalar): vectorised to 256 bits"));
    assert!(remark("1 1 shared", true).contains("another thread may write the others"));
}
