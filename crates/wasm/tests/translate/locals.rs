//! SSA construction: random control flow against a direct evaluation, and how few parameters it makes.

use super::translate_text;
use fastrand::Rng;
use laneway_codegen::ir::interpret::{Datum, Interpreter};
use laneway_codegen::ir::{Function, Type};
use std::fmt::Write;

const LOCALS: usize = 5;

/// A condition or index is a local, shifted right by 4 and masked.
enum Statement {
    /// `to = a * 31 + b + constant`
    Set {
        to: usize,
        a: usize,
        b: usize,
        constant: u32,
    },
    Block(Vec<Statement>),
    /// Each iteration spends fuel, and the function returns when there is none.
    Loop(Vec<Statement>),
    If(usize, Vec<Statement>, Option<Vec<Statement>>),
    Br(u32),
    BrIf(usize, u32),
    BrTable(usize, [u32; 4]),
}

fn generate(rng: &mut Rng, depth: u32) -> Vec<Statement> {
    let statement = |rng: &mut Rng| {
        let local = rng.usize(..LOCALS);
        match rng.u32(if depth < 6 { 0..20 } else { 8..20 }) {
            0..=2 => Statement::Block(generate(rng, depth + 1)),
            3..=4 => Statement::Loop(generate(rng, depth + 1)),
            5..=7 => Statement::If(local, generate(rng, depth + 1), rng.bool().then(|| generate(rng, depth + 1))),
            8 => Statement::Br(rng.u32(..depth)),
            9 => Statement::BrTable(local, [(); 4].map(|()| rng.u32(..depth))),
            10..=12 => Statement::BrIf(local, rng.u32(..depth)),
            _ => Statement::Set { to: local, a: rng.usize(..LOCALS), b: rng.usize(..LOCALS), constant: rng.u32(..) },
        }
    };
    (0..rng.usize(..=5)).map(|_| statement(rng)).collect()
}

fn print(body: &[Statement]) -> String {
    let test =
        |local: &usize, mask| format!("(i32.and (i32.shr_u (local.get {local}) (i32.const 4)) (i32.const {mask}))");
    let print_one = |statement: &Statement| match statement {
        Statement::Set { to, a, b, constant } => format!(
            "(local.set {to} (i32.add (i32.add (i32.mul (local.get {a}) (i32.const 31)) (local.get {b})) \
             (i32.const {constant})))"
        ),
        Statement::Block(body) => format!("(block {})", print(body)),
        Statement::Loop(body) => format!(
            "(loop (br_if $out (i32.eqz (local.tee $fuel (i32.sub (local.get $fuel) (i32.const 1))))) {})",
            print(body)
        ),
        Statement::If(local, first, second) => {
            let second = second.as_ref().map_or(String::new(), |body| format!("(else {})", print(body)));
            format!("(if {} (then {}) {second})", test(local, 1), print(first))
        }
        Statement::Br(depth) => format!("(br {depth})"),
        Statement::BrIf(local, depth) => format!("(br_if {depth} {})", test(local, 1)),
        Statement::BrTable(local, [a, b, c, d]) => format!("(br_table {a} {b} {c} {d} {})", test(local, 3)),
    };
    body.iter().map(print_one).collect::<Vec<_>>().join("\n")
}

/// Gives the depth of the branch that leaves `body`, if one does.
fn evaluate(body: &[Statement], locals: &mut [u32; LOCALS], fuel: &mut u32) -> Option<u32> {
    let outwards = |branch: Option<u32>| branch?.checked_sub(1);
    body.iter().find_map(|statement| match statement {
        &Statement::Set { to, a, b, constant } => {
            locals[to] = locals[a].wrapping_mul(31).wrapping_add(locals[b]).wrapping_add(constant);
            None
        }
        Statement::Block(body) => outwards(evaluate(body, locals, fuel)),
        Statement::Loop(body) => loop {
            *fuel -= 1;
            match if *fuel == 0 { Some(u32::MAX) } else { evaluate(body, locals, fuel) } {
                Some(0) => {}
                branch => break outwards(branch),
            }
        },
        Statement::If(local, first, second) => {
            let arm = if locals[*local] >> 4 & 1 != 0 { first } else { second.as_ref()? };
            outwards(evaluate(arm, locals, fuel))
        }
        &Statement::Br(depth) => Some(depth),
        &Statement::BrIf(local, depth) => (locals[local] >> 4 & 1 != 0).then_some(depth),
        &Statement::BrTable(local, depths) => Some(depths[locals[local] as usize >> 4 & 3]),
    })
}

#[test]
fn random_control_flow_keeps_the_values_of_locals() {
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let body: Vec<_> = (0..3).map(|_| Statement::Block(generate(&mut rng, 1))).collect();
        // Reading only some locals at the end leaves others dead.
        let read = [rng.usize(..LOCALS), rng.usize(..LOCALS)];
        let functions = translate_text(&format!(
            "(func (param i32 i32 i32) (result i32 i32) (local i32 i32) (local $fuel i32)
               (local.set $fuel (i32.const 30)) (block $out {}) (local.get {}) (local.get {}))",
            print(&body),
            read[0],
            read[1]
        ));
        for _ in 0..6 {
            let mut locals = [rng.u32(..), rng.u32(..), rng.u32(..), 0, 0];
            let arguments: Vec<_> = locals[..3].iter().map(|&bits| Datum::scalar(Type::I32, bits.into())).collect();
            let results = Interpreter::new(&functions).run(0, &arguments).unwrap();
            evaluate(&body, &mut locals, &mut 30);
            let results: Vec<_> = results.iter().map(|result| result.bits() as u32).collect();
            assert_eq!(results, read.map(|local| locals[local]), "seed {seed}");
        }
    }
}

/// The number of parameters of each block after the entry.
fn parameter_counts(function: &Function) -> Vec<usize> {
    function.layout()[1..].iter().map(|&block| function.params(block).len()).collect()
}

#[test]
fn a_loop_has_parameters_only_for_what_it_carries_round() {
    let functions = translate_text(
        "(func (param $n i32) (param $step i32) (result i32) (local $i i32) (local $scratch i32)
           (block
             (loop
               (local.set $scratch (i32.add (local.get $i) (local.get $step)))
               (br_if 0 (i32.lt_u (local.tee $i (local.get $scratch)) (local.get $n)))))
           (local.get $i))",
    );
    assert_eq!(parameter_counts(&functions[0]), [1, 0]);
}

#[test]
fn a_join_has_parameters_only_for_live_locals_that_differ() {
    let functions = translate_text(
        "(func (param i32 i32) (result i32) (local $dead i32) (local $same i32) (local $differs i32)
           (if (local.get 0)
             (then (local.set $dead (i32.const 1)) (local.set $same (local.get 1)) (local.set $differs (i32.const 2)))
             (else (local.set $same (local.get 1))))
           (i32.add (local.get $same) (local.get $differs)))",
    );
    assert_eq!(parameter_counts(&functions[0]), [0, 0, 1]);
}

/// The shape of Go's output: one loop round a `br_table` into deeply nested blocks, each case falling into the next.
#[test]
fn a_huge_dispatch_loop_translates_without_recursion() {
    const CASES: u32 = 50_000;
    let mut text = format!("(func (param $case i32) (result i32) (local $sum i32) (local {})", "i32 ".repeat(5000));
    write!(text, " loop {} local.get $case br_table", "block ".repeat(CASES as usize)).unwrap();
    (0..CASES).for_each(|case| write!(text, " {case}").unwrap());
    for case in 0..CASES {
        let scratch = 2 + case % 5000;
        write!(text, " end i32.const {case} local.set {scratch}").unwrap();
        if case % 10_000 == 0 {
            write!(text, " local.get $sum local.get {scratch} i32.add local.set $sum").unwrap();
        }
    }
    let functions = translate_text(&(text + " end local.get $sum)"));
    assert!(parameter_counts(&functions[0]).iter().all(|&count| count <= 1));
    let results = Interpreter::new(&functions).run(0, &[Datum::scalar(Type::I32, 25_000)]).unwrap();
    assert_eq!(results[0].bits(), 30_000 + 40_000);
}

#[test]
fn a_function_whose_ssa_form_would_explode_keeps_its_locals_in_cells() {
    const SIZE: usize = 2500;
    let each_local = |form: fn(usize) -> String| (1..=SIZE).map(form).collect::<String>();
    let text = format!(
        "(func (param i32) (local {}) {} {} {} {})",
        "i32 ".repeat(SIZE),
        "block local.get 0 br_if 0 ".repeat(SIZE),
        each_local(|local| format!("local.get 0 local.set {local} ")),
        "end ".repeat(SIZE),
        each_local(|local| format!("local.get {local} drop ")),
    );
    assert_eq!(parameter_counts(&translate_text(&text)[0]).iter().sum::<usize>(), 0);
}
