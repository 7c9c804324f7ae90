//! Every vector operation of WebAssembly becomes straight code in registers.

use iced_x86::{FlowControl, InstructionInfoFactory, Register};
use laneway_codegen::Target;
use laneway_codegen::ir::{Program, Type};

use crate::{arm, compile, listing, translate};

/// Each operator's visitor method, and the names of its immediates.
macro_rules! operators {
    ($(@$proposal:ident $op:ident $({ $($field:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {
        const OPERATORS: &[(&str, &[&str])] = &[$((stringify!($visit), &[$($(stringify!($field)),*)?])),*];
    };
}

wasmparser::for_each_visit_simd_operator!(operators);

/// A function that applies the operator to its parameters. The validator tells which signature is the right one.
fn program(method: &str, fields: &[&str], pointer: Type) -> Program {
    let name = method.strip_prefix("visit_").unwrap().replacen('_', ".", 1);
    let immediate = match fields.last() {
        Some(&"lane") => "1",
        Some(&"lanes") => "0 17 5 31 2 2 20 9 8 7 30 11 16 3 1 13",
        Some(&"value") => "i64x2 1 2",
        _ => "",
    };
    let types = ["v128", "i32", "i64", "f32", "f64"];
    let lists = types.iter().flat_map(|&ty| [vec![ty], vec!["v128", ty]]);
    let mut lists = lists.chain([vec![], vec!["i32", "v128"], vec!["v128"; 3]]);
    let program = lists.find_map(|params| {
        let gets: String = (0..params.len()).map(|local| format!("local.get {local} ")).collect();
        let (params, body) = (params.join(" "), format!("{gets} {name} {immediate}"));
        let module =
            |result| format!("(memory 1) (func (export \"{name}\") (param {params}) (result {result}) {body})");
        types.into_iter().chain([""]).find_map(|result| translate(&module(result), pointer).ok())
    });
    program.unwrap_or_else(|| panic!("no signature fits {name}"))
}

#[test]
fn no_vector_operation_calls_branches_or_touches_the_stack() {
    assert_eq!(OPERATORS.len(), 236 + 20, "the operators of SIMD and of relaxed SIMD");
    let mut factory = InstructionInfoFactory::new();
    for &(method, fields) in OPERATORS {
        let program = program(method, fields, Type::I64);
        for target in ["x86-64-v2", "x86-64-v3"].map(|name| Target::parse(name).unwrap()) {
            let image = compile(&program, target).unwrap();
            let instructions = listing::decode(&image, &image.functions[0]);
            let (last, body) = instructions.split_last().unwrap();
            let is_plain = body.iter().all(|inst| {
                let uses_stack =
                    factory.info(inst).used_registers().iter().any(|used| used.register() == Register::RSP);
                inst.flow_control() == FlowControl::Next && !uses_stack
            });
            let listing = listing::of(&image, &program.names, target);
            assert!(is_plain && last.flow_control() == FlowControl::Return, "for {target}, {listing}");
        }
    }
}

#[test]
fn on_arm_no_vector_operation_calls_branches_or_touches_the_stack() {
    for &(method, fields) in OPERATORS {
        for target in ["armv7", "armv7,+armv8,+flush-subnormals", "aarch64"].map(|name| Target::parse(name).unwrap()) {
            let program = program(method, fields, target.pointer_type());
            let image = compile(&program, target).unwrap();
            let lines = arm::decode(&image, &image.functions[0], target);
            let is_plain = lines
                .values()
                .all(|(text, leads_to)| leads_to.is_none() && !text.contains("sp") && !text.contains("push"));
            assert!(is_plain, "for {target}, {}", arm::listing(&image, &program.names, target));
        }
    }
}
