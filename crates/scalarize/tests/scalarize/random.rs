//! Random modules: the scalarized form must be valid, and must do what the original does.

use std::process::Command;

use super::generate::{Extra, program};
use super::{checked, instantiate};

/// `0..count`, or for a longer hunt the range in `LANEWAY_SEEDS`, such as `5000..90000`.
fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("LANEWAY_SEEDS") else { return 0..count };
    let bounds = range.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    bounds.expect("LANEWAY_SEEDS is a range such as 0..1000")
}

#[test]
fn programs_do_in_wasmi_what_they_did_in_laneway() {
    let (engine, mut returns) = (laneway::Engine::default(), 0);
    for seed in seeds(500) {
        let text = program(seed, Extra::None);
        let wasm = wat::parse_str(&text).unwrap();
        let mut store = laneway::Store::new(&engine, ());
        let instance =
            laneway::Linker::new().instantiate(&mut store, &laneway::Module::new(&engine, &wasm).unwrap()).unwrap();
        let returned = instance.get_typed_func::<i32, ()>(&store, "run").unwrap().call(&mut store, seed as i32).is_ok();
        let expected = instance.get_memory(&store, "memory").unwrap().data(&store);

        let (mut store, instance) = instantiate(&checked(&wasm).wasm);
        let outcome = instance.get_typed_func::<i32, ()>(&store, "run").unwrap().call(&mut store, seed as i32);
        let found = instance.get_memory(&store, "memory").unwrap().data(&store);
        assert!(outcome.is_ok() == returned && found == expected, "seed {seed}: {outcome:?}\n{text}");
        returns += usize::from(returned);
    }
    assert!(2 * returns > seeds(500).count(), "only {returns} programs returned: traps hide too much");
}

#[test]
#[ignore = "needs Node.js 25 or later, as `node` on the PATH"]
fn programs_with_exceptions_do_the_same_in_v8() {
    const COMPARE: &str = "
        const [folder, first, end] = process.argv.slice(1), fs = require('fs');
        const run = (file, seed) => {
            const { run, memory } = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(file))).exports;
            let outcome = 'returned';
            try { run(seed) } catch (error) { outcome = error instanceof WebAssembly.Exception ? 'threw' : error.message }
            return [outcome, Buffer.from(memory.buffer)];
        };
        for (let seed = +first; seed < +end; seed++) {
            const [before, after] = ['simd', 'scalar'].map(form => run(`${folder}/${seed}.${form}`, seed));
            console.log(before[0] == after[0] && before[1].equals(after[1]) ? before[0] : `seed ${seed} differs`);
        }";
    for extra in [Extra::LegacyExceptions, Extra::Exceptions] {
        let (folder, seeds) = (tempfile::tempdir().unwrap(), seeds(400));
        for seed in seeds.clone() {
            let wasm = wat::parse_str(program(seed, extra)).unwrap();
            std::fs::write(folder.path().join(format!("{seed}.scalar")), checked(&wasm).wasm).unwrap();
            std::fs::write(folder.path().join(format!("{seed}.simd")), wasm).unwrap();
        }
        let bounds = [seeds.start, seeds.end].map(|bound| bound.to_string());
        let output = Command::new("node").args(["-e", COMPARE]).arg(folder.path()).args(bounds).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let report = String::from_utf8(output.stdout).unwrap();
        assert_eq!(report.lines().find(|line| line.ends_with("differs")), None, "with {extra:?}");
        assert!(4 * report.matches("returned").count() > seeds.count() && report.contains("threw"), "{report}");
    }
}

#[test]
fn arbitrary_modules_stay_valid() {
    let mut changed = 0;
    for seed in seeds(600) {
        let mut bytes = vec![0; 6000];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        let has_extras = seed % 3 != 0;
        let config = wasm_smith::Config {
            gc_enabled: seed % 3 == 2,
            exceptions_enabled: has_extras,
            memory64_enabled: has_extras,
            threads_enabled: has_extras,
            multi_value_enabled: has_extras,
            sign_extension_ops_enabled: has_extras,
            saturating_float_to_int_enabled: has_extras,
            max_memories: 2,
            max_tables: 2,
            min_types: 1,
            min_funcs: 3,
            max_instructions: 300,
            ..Default::default()
        };
        let Ok(module) = wasm_smith::Module::new(config, &mut arbitrary::Unstructured::new(&bytes)) else { continue };
        match laneway_scalarize::scalarize(&module.to_bytes()) {
            Err(error) => assert!(error.to_string().starts_with("cannot scalarize the v128"), "seed {seed}: {error}"),
            Ok(_) => changed += checked(&module.to_bytes()).functions_changed,
        }
    }
    assert!(changed > seeds(600).count(), "only {changed} functions had vectors");
}
