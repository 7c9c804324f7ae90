//! The functions of the file tests of idioms, and near misses of them, which a careless rule would take for the idiom.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use laneway_codegen::ir::{Function, Lane, verify};

use super::values::pick;
use super::{parse, seeds};

/// Words that are easily taken for each other.
const ALIKE: &[&[&str]] = &[
    &["add", "sub", "or", "xor", "and", "and_not", "mul", "sadd_sat", "usub_sat"],
    &["shl", "ushr", "sshr", "rotl", "rotr"],
    &["sdiv", "udiv", "srem", "urem"],
    &["smul_high", "umul_high"],
    &["sextend", "uextend", "sextend_high", "uextend_high"],
    &["snarrow", "unarrow"],
    &["sadd_pairs", "uadd_pairs"],
    &["smin", "umin", "smax", "umax"],
    &["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"],
    &["eq", "ne", "lt", "le", "gt", "ge"],
    &["fadd", "fsub"],
    &["fmin", "fmax"],
    &["stof", "utof"],
    &["ftos_sat", "ftou_sat"],
    &["i8", "i16", "i32"],
    &["i8x16", "i16x8", "i32x4", "i64x2"],
    &["0.0", "-0.0", "1.0", "-1.0", "255.0", "inf"],
];

pub struct Example {
    pub func: Function,
    /// The lanes of the result, where a NaN may stand for another.
    pub lane: Lane,
}

fn is_separator(c: char) -> bool {
    " ,[]()".contains(c)
}

fn number(word: &str) -> Option<i128> {
    word.strip_prefix("0x").map_or(word.parse().ok(), |hex| i128::from_str_radix(hex, 16).ok())
}

/// Changes one word, exchanges two lines, or gives a value another use.
fn mutate(lines: &mut Vec<String>, rng: &mut Rng) {
    let (at, other) = (rng.usize(1..lines.len() - 1), rng.usize(1..lines.len() - 1));
    let line = lines[at].clone();
    match (rng.u8(..8), line.split_once(" = ")) {
        (0, _) => lines.swap(at, at + 1),
        (1, Some((name, definition))) => {
            let shape = definition.split([' ', '.']).nth(1).unwrap_or_default();
            lines.insert(at.max(other) + 1, format!("spy = const.i32 0\nstore.{shape} heap spy, {name}"));
        }
        _ => {
            let words: Vec<&str> = line.split(is_separator).filter(|word| !word.is_empty()).collect();
            let mut word = pick(rng, &words);
            if word.starts_with(char::is_alphabetic) {
                word = pick(rng, &word.split('.').collect::<Vec<_>>());
            }
            let new =
                match (rng.choice(ALIKE.iter().filter(|set| set.contains(&word)).collect::<Vec<_>>()), number(word)) {
                    (Some(set), _) => pick(rng, set).to_string(),
                    (_, Some(n)) => pick(rng, &[n + 1, n - 1, 2 * n, 2 * n + 1, n / 2, -n, n ^ 16, 0]).to_string(),
                    _ => lines[other].split(is_separator).rfind(|word| !word.is_empty()).unwrap_or(word).to_string(),
                };
            // A number changes in one lane or in all.
            lines[at] = line.replacen(word, &new, if number(word).is_some() && rng.bool() { 64 } else { 1 });
        }
    }
}

/// Each function of the idioms' file tests, and those of `attempts` changes to each that are well-formed.
pub fn examples(attempts: u64) -> Vec<Example> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/filetests");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut examples = Vec::new();
    for path in paths.filter(|path| path.file_name().unwrap().to_str().unwrap().starts_with("idioms-")) {
        let text = fs::read_to_string(path).unwrap();
        let code = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';'));
        for lines in code.map(String::from).collect::<Vec<_>>().split_inclusive(|line| line == "}") {
            let text = lines.join("\n");
            let floats = [("f32", Lane::F32), ("f64", Lane::F64)];
            let lane = floats.iter().find(|float| text.contains(float.0)).map_or(Lane::I32, |float| float.1);
            examples.push(Example { func: parse(&text), lane });
            for seed in seeds(attempts) {
                let (mut rng, mut lines) = (Rng::with_seed(seed), lines.to_vec());
                (0..=seed % 2).for_each(|_| mutate(&mut lines, &mut rng));
                let mutant = Some(lines.join("\n")).filter(|mutant| *mutant != text);
                let func = mutant.and_then(|mutant| mutant.parse().ok()).filter(|func| verify(func).is_ok());
                examples.extend(func.map(|func| Example { func, lane }));
            }
        }
    }
    assert!(!examples.is_empty());
    examples
}
