//! What plans cost. The native tests run them.

use super::patterns::*;
use super::{INSTRUCTION, Mask, Planner};
use crate::Target;

/// Each mask, in either order of its inputs, must be at most one instruction that reads no constant.
fn assert_single(targets: &[&str], masks: impl IntoIterator<Item = Mask>) {
    let masks: Vec<_> = masks.into_iter().flat_map(|mask| [mask, mask.exchanged()]).collect();
    for target in targets {
        let mut planner = Planner::new(Target::parse(target).unwrap());
        for mask in &masks {
            let cost = planner.cost(mask, 16, false);
            assert!(cost < 2 * INSTRUCTION, "{mask} costs {cost} on {target}");
        }
    }
}

fn in_both_forms(masks: impl IntoIterator<Item = Mask>) -> impl Iterator<Item = Mask> {
    masks.into_iter().flat_map(|mask| [mask, mask.on_one_input()])
}

fn sides(pattern: fn(usize, usize) -> Mask, sizes: &[usize]) -> impl Iterator<Item = Mask> {
    in_both_forms(sizes.iter().flat_map(move |&bytes| [pattern(bytes, 0), pattern(bytes, 1)]))
}

fn splats(sizes: &[usize]) -> impl Iterator<Item = Mask> {
    sizes.iter().flat_map(|&bytes| (0..16 / bytes).map(move |lane| splat(bytes, lane)))
}

fn inserts(sizes: &[usize]) -> impl Iterator<Item = Mask> {
    let of_size =
        |bytes: usize| (0..256 / bytes / bytes).map(move |n| insert(bytes, n / (16 / bytes), n % (16 / bytes)));
    in_both_forms(sizes.iter().copied().flat_map(of_size))
}

#[test]
fn what_x86_has_one_instruction_for() {
    let all = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"];
    assert_single(&all, sides(zip, &[1, 2, 4, 8]).chain(sides(unzip, &[4, 8])).chain(sides(transpose, &[8])));
    assert_single(&all, splats(&[4, 8]).chain(inserts(&[8])).chain([reverse(4, 2), reverse(4, 4), reverse(8, 2)]));
    assert_single(&all, (1..16).flat_map(|count| [shift(16, count), shift(16, -count)]).chain([insert(4, 0, 0)]));

    assert_single(&all[1..], in_both_forms((1..16).map(concatenate)).chain(inserts(&[4])));
    assert_single(&all[1..], (0..256).map(|set| Mask::of_lanes(2, |lane| Some(lane + 8 * (set >> lane & 1)))));
    assert_single(&all[1..], [(1, 2), (1, 4), (1, 8), (2, 4), (2, 8), (4, 8)].map(|(from, to)| extend(from, to, 0)));
    assert_single(&all[2..], [splat(1, 0), splat(2, 0)]);
    assert_single(&all[3..], [reverse(2, 2), rotate(4, 1), rotate(8, 3)]);
    assert_single(&["x86-64-v4,+avx512vbmi2"], [reverse(1, 2)]);
}

#[test]
fn what_neon_has_one_instruction_for() {
    let all = ["armv7", "aarch64"];
    assert_single(&all, [zip, unzip, transpose].into_iter().flat_map(|pattern| sides(pattern, &[1, 2, 4, 8])));
    assert_single(&all, in_both_forms((1..16).map(concatenate)).chain(splats(&[1, 2, 4, 8])).chain(inserts(&[4, 8])));
    assert_single(&all, [(1, 2), (1, 4), (1, 8), (2, 2), (2, 4), (4, 2), (8, 2)].map(|(bytes, n)| reverse(bytes, n)));
    assert_single(
        &all,
        [1, 2, 4].into_iter().flat_map(|from| [0, 8 / from].map(|first| extend(from, 2 * from, first))),
    );
}

#[test]
fn a_plan_does_not_depend_on_earlier_questions() {
    let mut rng = fastrand::Rng::with_seed(1);
    let masks: Vec<_> = (0..40).map(|_| Mask::from_fn(|_| rng.u8(..32))).collect();
    let target = Target::parse("x86-64-v2").unwrap();
    let mut shared = Planner::new(target);
    for (mask, in_loop) in masks.iter().flat_map(|mask| [(mask, false), (mask, true)]) {
        let [again, fresh] = [&mut shared, &mut Planner::new(target)].map(|planner| planner.plan(mask, 16, in_loop));
        assert_eq!(format!("{:?}", again.unwrap()), format!("{:?}", fresh.unwrap()));
    }
}
