//! A plan in words.

use super::{INSTRUCTION, Mask, Plan, Planner, Source, patterns};
use crate::ir::{Function, Inst, SHUFFLE_ANY, SHUFFLE_ZERO};
use crate::{Error, Target};

/// Describes a mask of [`Op::Shuffle`](crate::ir::Op::Shuffle) for people: its name, and the instructions that
/// `target` makes of it, with their cost.
pub fn explain_shuffle(target: Target, mask: [u8; 16]) -> Result<String, Error> {
    if let Some(entry) = mask.iter().find(|entry| !matches!(**entry, 0..32 | SHUFFLE_ZERO | SHUFFLE_ANY)) {
        return Err(Error::Unsupported(format!("a shuffle's inputs have no byte {entry}")));
    }
    let (mask, mut planner) = (Mask(mask), Planner::new(target));
    let [plain, looped] = [false, true].map(|in_loop| planner.plan(&mask, 16, in_loop).as_deref().map(describe));
    let name = patterns::name_of(&mask).unwrap_or_else(|| "none".into());
    let mut text = format!("mask: {mask} in {}-bit lanes\npattern: {name}\n", 8 * mask.widest_lane());
    match &plain {
        Some(plan) => text += &format!("plan for {target}, {plan}"),
        None => text += &format!("no plan for {target}: the lanes are moved one by one\n"),
    }
    if let Some(plan) = looped.filter(|looped| Some(looped) != plain.as_ref()) {
        text += &format!("plan in a loop, {plan}");
    }
    Ok(text)
}

/// The mask of a shuffle of any width, and its plan in words.
pub(crate) fn explain_instruction(
    planner: &mut Planner,
    func: &Function,
    inst: &Inst,
    in_loop: bool,
) -> (Vec<u8>, String) {
    let size = inst.shape.bytes() as u8;
    let is_repeated = |entry: u8| inst.args[0] == inst.args[1] && (size..2 * size).contains(&entry);
    let entries = func.bytes(inst).iter().map(|&entry| if is_repeated(entry) { entry - size } else { entry }).collect();
    let Some(mask) = Mask::of_inst(func, inst) else {
        return (entries, "not the same in each 128-bit part, so it is a permutation of the whole vector".into());
    };
    let plan = planner.plan(&mask, size, in_loop).as_deref().map_or("the lanes are moved one by one".into(), describe);
    let name = patterns::name_of(&mask).map(|name| name + ", ").unwrap_or_default();
    (entries, format!("{name}{}{}", if size > 16 { "in each 128-bit part, " } else { "" }, plan.trim_end()))
}

fn describe(plan: &Plan) -> String {
    let name = |source: &Source| match *source {
        Source::Input(input) => ["a", "b"][input].to_string(),
        Source::Zero => "zero".into(),
        Source::Step(step) => format!("t{}", step + 1),
    };
    let mut text = format!("cost {}:\n", f64::from(plan.cost) / f64::from(INSTRUCTION));
    for (position, step) in plan.steps.iter().enumerate() {
        let operands: Vec<_> = step.operands.iter().map(name).collect();
        let line = format!("t{} = {} {}", position + 1, step.action.name, operands.join(", "));
        text += &format!("    {line:<28}{}\n", step.value);
    }
    if plan.steps.is_empty() {
        text += &format!("    {}\n", name(&plan.result));
    }
    text
}
