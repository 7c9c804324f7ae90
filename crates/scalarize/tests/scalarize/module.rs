//! What becomes of a module's interface, names and custom sections, and what is refused.

use laneway_scalarize::{Scalarized, scalarize};
use wasmparser::{KnownCustom, Name, Parser, Payload};

use super::suites::run_script;
use super::{checked, instantiate};

const USES_SIMD: &str = "(func (result i32) (v128.any_true (v128.const i64x2 0 1)))";

fn rewritten(text: &str) -> Scalarized {
    checked(&wat::parse_str(text).unwrap())
}

#[track_caller]
fn assert_refused(text: &str, words: &[&str]) {
    let error = scalarize(&wat::parse_str(text).unwrap()).unwrap_err().to_string();
    assert!(words.iter().all(|word| error.contains(word)), "{error}");
}

fn payloads(wasm: &[u8]) -> impl Iterator<Item = Payload<'_>> {
    Parser::new(0).parse_all(wasm).map(Result::unwrap)
}

fn custom_sections(wasm: &[u8]) -> Vec<wasmparser::CustomSectionReader<'_>> {
    payloads(wasm)
        .filter_map(|payload| if let Payload::CustomSection(section) = payload { Some(section) } else { None })
        .collect()
}

fn notices(done: &Scalarized) -> Vec<String> {
    done.notices.iter().map(ToString::to_string).collect()
}

#[test]
fn a_module_without_simd_is_unchanged() {
    let text = r#"(module (func (result i32) (i32.const 1)) (@custom ".debug_info" "x") (@custom "target_features" "\01+\07simd128"))"#;
    let done = rewritten(text);
    assert_eq!(
        (done.wasm, done.functions, done.functions_changed, done.notices),
        (wat::parse_str(text).unwrap(), 1, 0, vec![])
    );
}

#[test]
fn functions_without_vectors_keep_their_code() {
    let wasm = wat::parse_str(format!("(module (func (param i32) (block (br 0) (call 0 (local.get 0)))) {USES_SIMD})"))
        .unwrap();
    let first_body = |wasm| {
        payloads(wasm).find_map(|payload| {
            if let Payload::CodeSectionEntry(body) = payload { Some(body.as_bytes()) } else { None }
        })
    };
    let done = checked(&wasm);
    assert_eq!((first_body(&done.wasm), done.functions_changed), (first_body(&wasm), 1));
}

#[test]
fn custom_sections_survive_unless_they_would_lie() {
    let done = rewritten(&format!(
        r#"(module (@custom "first" (before first) "1") {USES_SIMD} (@custom ".debug_line" "2") (@custom "sourceMappingURL" "3")
           (@custom "target_features" "\03+\07simd128+\08sign-ext+\0crelaxed-simd") (@custom "name" "\01\05broken"))"#
    ));
    let kept: Vec<_> = custom_sections(&done.wasm).iter().map(|section| (section.name(), section.data())).collect();
    assert_eq!(kept, [("first", &b"1"[..]), ("target_features", b"\x01+\x08sign-ext"), ("name", b"\x01\x05broken")]);
    assert_eq!(
        notices(&done),
        [".debug_line", "sourceMappingURL"]
            .map(|name| format!("dropped the section {name:?}, which described the old code"))
    );
}

#[test]
fn names_follow_what_they_name() {
    let done = rewritten(
        r#"(module (import "m" "v" (global $imported v128)) (global $own i32 (i32.const 7))
           (func $f (param $a v128) (param $b i32) (local $gone v128) (local $c f32)))"#,
    );
    let KnownCustom::Name(subsections) = custom_sections(&done.wasm)[0].as_known() else {
        panic!("the names are gone")
    };
    let maps = subsections.map(|names| match names.unwrap() {
        Name::Function(map) | Name::Global(map) => map,
        Name::Local(mut maps) => maps.next().unwrap().unwrap().names,
        _ => panic!("the module has no other names"),
    });
    let names: Vec<_> = maps.flatten().map(Result::unwrap).map(|naming| (naming.name, naming.index)).collect();
    assert_eq!(names, [("f", 0), ("a", 0), ("b", 2), ("c", 3), ("imported", 0), ("own", 2)]);
}

#[test]
fn a_host_gives_and_takes_vectors_as_the_notices_say() {
    let done = rewritten(
        r#"(module (import "host" "swap" (func $swap (param v128 i32) (result v128)))
           (func (export "f") (param v128) (result v128) (i64x2.neg (call $swap (local.get 0) (i32.const 1)))))"#,
    );
    assert_eq!(
        notices(&done),
        [
            r#"the import "host" "swap" now has the type (i64, i64, i32) -> (i64); the high half of a result must be given to the export "v128.set_high.0""#,
            r#"the export "f" now has the type (i64, i64) -> (i64); the high half of a result comes from the export "v128.get_high.0""#
        ]
    );
    let mut store = wasmi::Store::<()>::default();
    let swap = wasmi::Func::wrap(&mut store, |mut caller: wasmi::Caller<()>, low: i64, high: i64, more: i32| {
        let setter = caller.get_export("v128.set_high.0").unwrap().into_func().unwrap();
        setter.typed::<i64, ()>(&caller).unwrap().call(&mut caller, low).unwrap();
        high + i64::from(more)
    });
    let module = wasmi::Module::new(store.engine(), &done.wasm).unwrap();
    let instance = wasmi::Instance::new(&mut store, &module, &[swap.into()]).unwrap();
    let low = instance.get_typed_func::<(i64, i64), i64>(&store, "f").unwrap().call(&mut store, (10, 20)).unwrap();
    let high = instance.get_typed_func::<(), i64>(&store, "v128.get_high.0").unwrap().call(&mut store, ()).unwrap();
    assert_eq!((low, high), (-21, -10));
}

#[test]
fn an_import_alone_gets_the_sections_that_its_accessor_needs() {
    let done = rewritten(r#"(module (import "host" "f" (func (result v128))) (memory 1) (data (i32.const 0) "x"))"#);
    let ids: Vec<_> = payloads(&done.wasm).filter_map(|payload| Some(payload.as_section()?.0)).collect();
    assert_eq!(ids, [1, 2, 3, 5, 6, 7, 10, 11]);
}

#[test]
fn an_imported_vector_global_moves_the_others_in_all_their_uses() {
    let script = r#"
        (module (global (export "v") v128 (v128.const i64x2 1 2)) (global (export "at") i32 (i32.const 8)))
        (register "m")
        (module (import "m" "v" (global $v v128)) (import "m" "at" (global $at i32))
          (global $own (mut i32) (i32.const 5)) (global $copy (export "copy") v128 (global.get $v))
          (memory 1) (data (global.get $at) "\07") (export "own" (global $own))
          (func (export "plain") (result i32) (i32.add (global.get $own) (i32.load8_u (i32.const 8)))))
        (assert_return (invoke "plain") (i32.const 12))
        (assert_return (get "own") (i32.const 5))
        (assert_return (get "copy") (v128.const i64x2 1 2))"#;
    assert_eq!(run_script("globals", script), 3);
}

#[test]
fn an_indirect_call_of_the_wrong_type_still_traps() {
    let done = rewritten(
        r#"(module (table funcref (elem $vector $pair))
           (func $vector (param v128) (result i32) (i32x4.extract_lane 2 (local.get 0)))
           (func $pair (param i64 i64) (result i32) (i32.const 2))
           (func (export "vector") (param i32) (result i32)
             (call_indirect (param v128) (result i32) (v128.const i32x4 0 0 1 0) (local.get 0)))
           (func (export "pair") (param i32) (result i32)
             (call_indirect (param i64 i64) (result i32) (i64.const 0) (i64.const 0) (local.get 0))))"#,
    );
    let (mut store, instance) = instantiate(&done.wasm);
    let mut call =
        |name, index| instance.get_typed_func::<i32, i32>(&store, name).unwrap().call(&mut store, index).ok();
    assert_eq!(
        [call("vector", 0), call("vector", 1), call("pair", 0), call("pair", 1)],
        [Some(1), None, None, Some(2)]
    );
}

#[test]
fn offsets_at_the_end_of_the_address_space_do_not_wrap() {
    for (index, offset) in [("i32", u32::MAX.into()), ("i64", u64::MAX)] {
        let script = format!(
            r#"(module (memory {index} 1)
                 (func (export "load") (param {index}) (drop (v128.load offset={offset} (local.get 0))))
                 (func (export "store") (param {index}) (v128.store offset={} (local.get 0) (v128.const i64x2 1 1))))
               (assert_trap (invoke "load" ({index}.const 1)) "out of bounds memory access")
               (assert_trap (invoke "load" ({index}.const -8)) "out of bounds memory access")
               (assert_trap (invoke "store" ({index}.const 0)) "out of bounds memory access")
               (assert_trap (invoke "store" ({index}.const -16)) "out of bounds memory access")"#,
            offset - 7
        );
        assert_eq!(run_script(index, &script), 4);
    }
}

#[test]
fn a_shared_memory_is_read_once() {
    let byte_loads = |memory| {
        let done = rewritten(&format!(
            "(module (memory {memory}) (func (param i32) (local v128) (local.set 1 (v128.load (local.get 0)))
               (v128.store (local.get 0) (i16x8.mul (local.get 1) (i16x8.extend_low_i8x16_u (local.get 1))))))"
        ));
        let Some(Payload::CodeSectionEntry(body)) =
            payloads(&done.wasm).find(|payload| matches!(payload, Payload::CodeSectionEntry(_)))
        else {
            panic!("there is no code")
        };
        let operators = body.get_operators_reader().unwrap().into_iter().map(Result::unwrap);
        operators.filter(|operator| matches!(operator, wasmparser::Operator::I32Load8U { .. })).count()
    };
    assert_eq!((byte_loads("1"), byte_loads("1 1 shared")), (8, 0));
}

#[test]
fn a_wide_product_is_spelled_out_again() {
    let (half, low) = (
        |x| format!("(i64x2.shr_u {x} (i32.const 32))"),
        |x| format!("(v128.and {x} (v128.const i64x2 0xffffffff 0xffffffff))"),
    );
    let (a, b) = (|| "(local.get 0)".to_string(), || "(local.get 1)".to_string());
    let (mul, add) = (|x, y| format!("(i64x2.mul {x} {y})"), |x, y| format!("(i64x2.add {x} {y})"));
    let first = add(mul(half(a()), low(b())), half(mul(low(a()), low(b()))));
    let second = add(mul(low(a()), half(b())), low(first.clone()));
    let upper = add(add(mul(half(a()), half(b())), half(first)), half(second));
    let script = format!(
        r#"(module (func (export "f") (param v128 v128) (result v128) {upper}))
           (assert_return (invoke "f" (v128.const i64x2 -1 0x123456789abcdef0) (v128.const i64x2 -1 0xfedcba9876543210))
             (v128.const i64x2 -2 0x121fa00ad77d7422))"#
    );
    assert_eq!(run_script("product", &script), 1);
}

#[test]
fn what_cannot_be_rewritten_is_named() {
    assert_refused("(module (type (struct)) (type (struct (field i32 v128))))", &["v128 field", "struct type 1"]);
    assert_refused("(module (type (array v128)))", &["v128 field", "array type 0"]);
    assert_refused("(module (tag) (tag (param v128)))", &["v128", "tag 1"]);
    assert_refused("(module (type (func)) (type (cont 0)))", &["stack switching"]);
    assert_refused("(module (func (result v128) (i32.const 0)))", &["not valid", "type mismatch"]);
    assert_refused(&format!(r#"(module {USES_SIMD} (@custom "reloc.CODE" ""))"#), &["object file"]);
    assert_refused(
        r#"(module (global (export "g") v128 (v128.const i64x2 0 0)) (func (export "g.high")))"#,
        &["\"g.high\""],
    );
}

#[test]
fn a_function_past_the_engines_limits_is_named() {
    let params = |count| format!("(module (func) (func $wide (param {})))", "v128 ".repeat(count));
    rewritten(&params(500));
    assert_refused(&params(501), &["function 1 (\"wide\")", "1000 parameters"]);

    let locals = |count| {
        format!(
            "(module (memory 1) (func $busy (local {}) (v128.store (i32.const 0) (v128.load (i32.const 9)))))",
            "i32 ".repeat(count)
        )
    };
    rewritten(&locals(49_990));
    assert_refused(&locals(50_000), &["function 0 (\"busy\")", "50000 locals"]);

    let swizzles = "(i8x16.swizzle (local.get 1))".repeat(20_000);
    assert_refused(
        &format!("(module (func $long (param v128 v128) (result v128) (local.get 0) {swizzles}))"),
        &["\"long\"", "more than"],
    );
}

#[test]
fn long_and_deep_functions_share_their_locals() {
    let copy = "(v128.store (local.get 0) (i32x4.add (v128.load (local.get 0)) (local.get 1)))";
    rewritten(&format!("(module (memory 1) (func (param i32 v128) {}))", copy.repeat(20_000)));
    let (open, close) = (format!("loop {copy} (local.set 1 (v128.not (local.get 1)))"), "(br_if 0 (local.get 0)) end ");
    rewritten(&format!("(module (memory 1) (func (param i32 v128) {}{}))", open.repeat(3000), close.repeat(3000)));
}
