//! Puts a planned wide loop in front of the narrow one.
//!
//! ```text
//! count -> check -> setup -> wide loop -> leave -> exit
//!   '--------'------------------------------'----> narrow loop
//! ```

use super::guard::GuardEmitter;
use super::{handover, values};
use crate::entity::Table;
use crate::ir::{Block, Builder, Edge, Exit, IntCond, Op, Shape, Type, Value};
use crate::widen::analysis::countdown::Countdown;
use crate::widen::plan::draft::{Node, Pointer};
use crate::widen::plan::loops::{LoopPlan, WideLoop};

/// `exit` is that of the loop's ending. Gives the new blocks, which stand last in the layout, and the new edge that leaves.
pub fn add_wide_loop(builder: &mut Builder, plan: &LoopPlan, exit: Option<Exit>) -> (Vec<Block>, Option<Edge>) {
    let LoopPlan { site, guard, wide } = plan;
    let old_blocks = builder.func().layout().len();
    let values = values::define(builder.func_mut(), &wide.draft);
    builder.func_mut().derive_from(site.latch);

    let narrow_params = builder.func().params(site.header).to_vec();
    let count = builder.create_block();
    // With one way in, its constants can fold.
    let mut entry = builder.func().edge_args(site.entries[0]).to_vec();
    match site.entries[..] {
        [only] => builder.func_mut().set_edge_args(only, &[]),
        _ => entry = add_params_like(builder, count, &narrow_params),
    }
    site.entries.iter().for_each(|&edge| builder.func_mut().redirect(edge, count));
    builder.switch_to(count);
    let mut emitter = GuardEmitter::new(builder, plan, narrow_params.into_iter().zip(entry.iter().copied()));
    let rounds = emitter.rounds();
    let is_long = emitter.builder.icmp_imm(IntCond::SGe, Shape::I64, rounds, guard.least_rounds.into());
    go_on_if(emitter.builder, is_long, true, site.header, &entry);
    let (is_admitted, first_pointers) = emitter.admits(rounds);
    go_on_if(builder, is_admitted, true, site.header, &entry);

    let countdown = site.countdown.map(|countdown| (countdown, entry.remove(countdown.position)));
    let [setup, body, leave] = [(); 3].map(|()| builder.create_block());
    let rounds = builder.convert(Op::Wrap, Shape::I32, Shape::I64, rounds);
    let mut emitter = LoopEmitter { builder, wide, values, body, leave };
    emitter.set_up(setup, rounds, &first_pointers, &entry);
    let state = emitter.go_round();

    builder.switch_to(leave);
    let state = add_params_like(builder, leave, &state);
    let (rounds_left, carried) = (state[0], &state[1..]);
    let rounds_run =
        if wide.early_exits.is_empty() { rounds } else { builder.binary(Op::Sub, Shape::I32, rounds, rounds_left) };
    let mut resumed = handover::narrow_values(builder, wide, &entry, rounds_run, carried);
    if let Some((Countdown { position, step }, start)) = countdown {
        resumed.insert(position, builder.stepped(start, rounds_run, -(step as i64) * i64::from(wide.unroll)));
    }
    let leaving = match site.ending.as_ref().zip(exit) {
        Some((ending, exit)) => {
            let condition = handover::last_value(builder, ending, &resumed, ending.condition);
            go_on_if(builder, condition, ending.leaves_if, site.header, &resumed);
            let args = exit.args(builder.func());
            let args: Vec<Value> =
                args.into_iter().map(|arg| handover::last_value(builder, ending, &resumed, arg)).collect();
            let target = exit.open(builder.func_mut());
            Some(builder.jump(target, &args))
        }
        None => {
            builder.jump(site.header, &resumed);
            None
        }
    };
    (builder.func().layout()[old_blocks..].to_vec(), leaving)
}

fn add_params_like(builder: &mut Builder, block: Block, models: &[Value]) -> Vec<Value> {
    models.iter().map(|&model| builder.add_param(block, builder.func().ty(model))).collect()
}

/// Ends the block in a branch that goes on in a new block if `condition` is `wanted`, and else to `other` with `args`.
fn go_on_if(builder: &mut Builder, condition: Value, wanted: bool, other: Block, args: &[Value]) {
    let next = builder.create_block();
    let away =
        if wanted { builder.branch(condition, next, other)[1] } else { builder.branch(condition, other, next)[0] };
    builder.func_mut().set_edge_args(away, args);
    builder.switch_to(next);
}

/// The parameters of `body` are the rounds that are left, the pointers that vary, and what the plan carries. Those of
/// `leave` are the same without the pointers.
struct LoopEmitter<'a> {
    builder: &'a mut Builder,
    wide: &'a WideLoop,
    values: Table<Node, Value>,
    body: Block,
    leave: Block,
}

impl LoopEmitter<'_> {
    fn place(&mut self, nodes: &[Node]) {
        nodes.iter().for_each(|&node| self.builder.place(self.values[node]));
    }

    fn varies(&self, pointer: &Pointer) -> bool {
        self.wide.draft.nodes[pointer.param].varies
    }

    /// Goes through `setup`, which computes what is the same in every round, to the loop's body.
    fn set_up(&mut self, setup: Block, rounds: Value, first_pointers: &[Value], entry: &[Value]) {
        let wide = self.wide;
        let into_setup = self.builder.jump(setup, &[]);
        self.builder.add_param(self.body, Type::I32);
        let mut initial = vec![rounds];
        for (pointer, &first) in wide.draft.pointers.iter().flatten().zip(first_pointers) {
            if self.varies(pointer) {
                self.builder.adopt_param(self.body, self.values[pointer.param]);
                initial.push(first);
            } else {
                self.builder.adopt_param(setup, self.values[pointer.param]);
                self.builder.add_arg(into_setup, first);
            }
        }
        self.builder.switch_to(setup);
        self.place(&wide.draft.setup);
        for carried in &wide.carried {
            self.builder.adopt_param(self.body, self.values[carried.param]);
            initial.push(handover::wide_value(self.builder, &carried.holds, entry));
        }
        self.builder.jump(self.body, &initial);
    }

    /// Emits the loop's body. Gives what an early exit passes to `leave`.
    fn go_round(&mut self) -> Vec<Value> {
        let wide @ WideLoop { draft, .. } = self.wide;
        self.builder.switch_to(self.body);
        let rounds_left = self.builder.func().params(self.body)[0];
        let mut state = vec![rounds_left];
        state.extend(wide.carried.iter().map(|carried| self.values[carried.param]));
        let mut done = 0;
        for exit in &wide.early_exits {
            self.place(&draft.steps[done..exit.after_steps]);
            go_on_if(self.builder, self.values[exit.condition], exit.stays_if, self.leave, &state);
            done = exit.after_steps;
        }
        self.place(&draft.steps[done..]);

        let mut pointers = Vec::new();
        for pointer in draft.pointers.iter().flatten() {
            if self.varies(pointer) {
                let per_round = pointer.step * i32::from(wide.unroll);
                let current = self.values[pointer.param];
                let shape = Shape::of(self.builder.func().ty(current));
                pointers.push(self.builder.binary_imm(Op::Add, shape, current, per_round as u64));
            }
        }
        let still_left = self.builder.binary_imm(Op::Add, Shape::I32, rounds_left, -1i64 as u64);
        let goes_on = self.builder.icmp_imm(IntCond::Ne, Shape::I32, still_left, 0);
        let [back, out] = self.builder.branch(goes_on, self.body, self.leave);
        let none_left = self.builder.i32(0);
        let next: Vec<Value> = wide.carried.iter().map(|carried| self.values[carried.next]).collect();
        self.builder.func_mut().set_edge_args(back, &[&[still_left], &pointers[..], &next].concat());
        self.builder.func_mut().set_edge_args(out, &[&[none_left], &next[..]].concat());
        state
    }
}
