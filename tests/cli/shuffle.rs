//! `laneway shuffle`.

use super::*;

fn explain(target: &str, mask: &str) -> Outcome {
    Folder::new().laneway(["shuffle", "--target", target, mask])
}

#[test]
fn a_mask_gets_its_name_plan_and_cost() {
    let expected = "\
mask: [0 4 1 5] in 32-bit lanes
pattern: zip left of 32-bit lanes
plan for x86-64-v2, cost 1:
    t1 = punpckldq a, b         [0 4 1 5]
";
    for mask in ["0,4,1,5", "[0, 4, 1, 5]", "0 1 8 9 2 3 10 11", "0,1,2,3,16,17,18,19,4,5,6,7,20,21,22,23,"] {
        assert_eq!(explain("x86-64-v2", mask).success(), expected);
    }
    assert_eq!(Folder::new().laneway(["shuffle", "--target", "x86-64-v2", "0", "4", "1", "5"]).success(), expected);
}

#[test]
fn patterns_are_named_in_every_form() {
    for (mask, name) in [
        ("4 0 5 1", "zip left of 32-bit lanes, inputs exchanged"),
        ("1 3 1 3", "unzip right of 32-bit lanes, one input used twice"),
        ("3 2 1 0 7 6 5 4", "reversal of 16-bit lanes in groups of 4"),
        ("0 z 1 _", "zero-extension from 32 to 64 bits, from lane 0 on"),
        ("0 5 2 7", "blend of 32-bit lanes"),
        ("3 3 0 6", "none"),
    ] {
        let text = explain("x86-64-v3", mask).success();
        assert!(text.contains(&format!("\npattern: {name}\n")), "{text}");
    }
}

#[test]
fn a_constant_is_cheaper_in_a_loop() {
    let text = explain("x86-64-v3", "7 0 3 3 1 6 2 2").success();
    assert!(text.contains("v3, cost 2:\n    t1 = pshufb a") && text.contains("in a loop, cost 1.3:"), "{text}");
}

#[test]
fn a_bad_mask_is_explained() {
    explain("x86-64-v2", "0 1 2").fails(1, &["2, 4, 8 or 16 lanes", "has 3"]);
    explain("x86-64-v2", "").fails(1, &["has 0"]);
    explain("x86-64-v2", "0 1 8 3").fails(1, &["lane 2", "\"8\"", "0 to 7"]);
    explain("x86-64-v2", "0,-1").fails(1, &["lane 1", "\"-1\"", "0 to 3"]);
    explain("z80", "0 1").fails(1, &["unknown target"]);
}
