//! Structured control flow, and the operators on locals, which follow it.

use super::fuel::Fuel;
use super::outline::{BODY, Point, ScopeId, offset_of};
use super::{Translator, VALIDATED, ir_type};
use crate::ValType;
use laneway_codegen::ir::{Block, Edge, IntCond, TrapCode, Type, Value};
use wasmparser::{BlockType, BrTable};

operators! {
    Unreachable => trap(TrapCode::Unreachable);
    Block(ty: BlockType) => open(ty, false);
    Loop(ty: BlockType) => begin_loop(ty);
    If(ty: BlockType) => begin_if(ty);
    Else => begin_else();
    End => end();
    Br(depth: u32) => br(depth);
    BrIf(depth: u32) => br_if(depth);
    BrOnNull(depth: u32) => br_on_null(depth);
    BrOnNonNull(depth: u32) => br_on_non_null(depth);
    BrTable(table: BrTable<'_>) => br_table(table);
    Return => ret();
    Drop => pop();
    Select => select();
    TypedSelect(_ty: wasmparser::ValType) => select();
    LocalGet(local: u32) => local_get(local);
    LocalSet(local: u32) => local_set(local);
    LocalTee(local: u32) => local_tee(local);
}

/// An open construct, or the function's body.
#[derive(Clone, Copy)]
pub(super) struct ControlFrame<'a> {
    pub scope: ScopeId,
    /// The innermost scope while this is the top frame: the first arm of an `if`, a part of a `try`, or else `scope`.
    pub inner_scope: ScopeId,
    /// The position in `tries` of the one that catches what is thrown while this is the top frame.
    pub catcher: Option<u32>,
    is_loop: bool,
    params: &'a [ValType],
    results: &'a [ValType],
    /// The height of the operand stack below the parameters.
    pub height: usize,
    /// Where branches to the frame go. `NONE` until there is one.
    label: Block,
    /// The block of an `else` that can be reached. An `if` that has one keeps a copy of its parameters for it.
    else_block: Block,
    /// The fuel that is left there.
    else_fuel: Value,
    is_else_rare: bool,
}

impl<'a> ControlFrame<'a> {
    fn label_types(&self) -> &'a [ValType] {
        if self.is_loop { self.params } else { self.results }
    }
}

impl<'a> Translator<'a> {
    pub(super) fn begin_body(&mut self, results: &'a [ValType]) {
        self.stack.clear();
        self.frames.clear();
        self.reachable = true;
        self.next_scope = BODY;
        self.push_frame(&[], results, false);
    }

    fn push_frame(&mut self, params: &'a [ValType], results: &'a [ValType], is_loop: bool) {
        let height = self.stack.len() - if self.reachable { params.len() } else { 0 };
        let (scope, none) = (self.next_scope, Block::NONE);
        self.next_scope += 1;
        let catcher = self.frames.last().and_then(|outer| outer.catcher);
        let (inner_scope, label, else_block) = (scope, none, none);
        self.frames.push(ControlFrame {
            scope,
            inner_scope,
            catcher,
            is_loop,
            params,
            results,
            height,
            label,
            else_block,
            else_fuel: Value::NONE,
            is_else_rare: false,
        });
    }

    pub(super) fn open(&mut self, ty: BlockType, is_loop: bool) {
        let (params, results) = match ty {
            BlockType::Empty => (&[][..], &[][..]),
            BlockType::Type(ty) => (&[][..], self.module.info.as_list(ty)),
            BlockType::FuncType(index) => {
                let ty = &self.module.info.types[index as usize];
                (ty.params(), ty.results())
            }
        };
        self.push_frame(params, results, is_loop);
    }

    #[inline]
    pub(super) fn here(&self) -> Point {
        Point { position: self.position, scope: self.frames.last().expect(VALIDATED).inner_scope }
    }

    pub(super) fn frame_at(&self, depth: u32) -> usize {
        self.frames.len() - 1 - depth as usize
    }

    /// The block that branches to a frame go to.
    fn label(&mut self, frame: usize) -> Block {
        if self.frames[frame].label == Block::NONE {
            let label = self.builder.create_block();
            if self.counts_fuel() {
                self.builder.add_param(label, Type::I64);
            }
            for &ty in self.frames[frame].label_types() {
                self.builder.add_param(label, ir_type(ty, self.pointer.ty()));
            }
            self.frames[frame].label = label;
            self.locals.set_label(self.frames[frame].scope, label);
            self.frame_of_label.resize(label.index(), 0);
            self.frame_of_label.push(frame as u32);
        }
        self.frames[frame].label
    }

    /// Gives an edge to a frame's label its operands. The locals that it must carry are added when they are read.
    fn connect(&mut self, frame: usize, edge: Edge, from: Point) {
        if self.counts_fuel() {
            self.builder.add_arg(edge, self.fuel.left);
        }
        let frame = &self.frames[frame];
        for &value in &self.stack[self.stack.len() - frame.label_types().len()..] {
            self.builder.add_arg(edge, value);
        }
        if frame.is_loop {
            self.locals.add_entry(frame.scope, from, edge);
        } else {
            self.locals.add_exit(frame.scope, from, edge);
        }
    }

    pub(super) fn jump(&mut self, frame: usize, from: Point) {
        self.settle_fuel();
        let label = self.label(frame);
        let edge = self.builder.jump(label, &[]);
        self.connect(frame, edge, from);
    }

    /// Continues in the top frame's label, whose parameters so far are the operands.
    fn enter_label(&mut self) {
        let frame = self.frames[self.frame_at(0)];
        self.builder.switch_to(frame.label);
        self.stack.truncate(frame.height);
        let (fuel, operands) = self.builder.func().params(frame.label).split_at(self.counts_fuel().into());
        self.fuel = Fuel::settled(fuel.first().copied().unwrap_or(Value::NONE));
        self.stack.extend_from_slice(operands);
        self.reachable = true;
    }

    /// Opens a scope within the top frame's.
    pub(super) fn begin_part(&mut self) -> ScopeId {
        let (top, part) = (self.frame_at(0), self.next_scope);
        self.next_scope += 1;
        self.frames[top].inner_scope = part;
        part
    }

    fn begin_loop(&mut self, ty: BlockType) {
        let before = self.here();
        self.open(ty, true);
        if self.reachable {
            self.jump(self.frame_at(0), before);
            self.enter_label();
            self.check_fuel();
        }
    }

    fn begin_if(&mut self, ty: BlockType) {
        let before = self.here();
        let condition = self.reachable.then(|| self.pop_condition());
        self.open(ty, false);
        let (top, first_arm) = (self.frame_at(0), self.begin_part());
        let Some(condition) = condition else { return };

        self.settle_fuel();
        self.frames[top].else_fuel = self.fuel.left;
        let then_block = self.builder.create_block();
        let frame = self.frames[top];
        let has_else = self.locals.outline[first_arm].end < self.locals.outline[frame.scope].end;
        if has_else {
            self.frames[top].else_block = self.builder.create_block();
            self.builder.branch(condition, then_block, self.frames[top].else_block);
            self.stack.extend_from_within(frame.height..);
            // The second arm follows the first in the body, but sees the locals as they were before both.
            self.locals.add_exit(first_arm, before, Edge::NONE);
            self.frames[top].is_else_rare = self.branch_hint() == Some(true);
        } else {
            let label = self.label(top);
            let [_, skip] = self.builder.branch(condition, then_block, label);
            self.connect(top, skip, before);
        }
        self.builder.switch_to(then_block);
        if self.branch_hint() == Some(false) {
            self.builder.mark_rare();
        }
    }

    /// Whether the operator in hand is likely to find its condition true, if the module says.
    #[inline]
    fn branch_hint(&self) -> Option<bool> {
        self.module.info.branch_hints.get(&(self.function, offset_of(self.position))).copied()
    }

    fn begin_else(&mut self) {
        let top = self.frame_at(0);
        if self.reachable {
            self.jump(top, self.here());
        }
        let frame = &mut self.frames[top];
        frame.inner_scope = frame.scope;
        self.reachable = frame.else_block != Block::NONE;
        if self.reachable {
            self.stack.truncate(frame.height + frame.params.len());
            self.builder.switch_to(frame.else_block);
            self.fuel = Fuel::settled(frame.else_fuel);
            if frame.is_else_rare {
                self.builder.mark_rare();
            }
        }
    }

    fn end(&mut self) {
        if self.is_directly_in_try() {
            self.end_try(0);
        }
        self.close();
    }

    /// Goes on after the top frame.
    pub(super) fn close(&mut self) {
        let top = self.frame_at(0);
        let frame = self.frames[top];
        if frame.label != Block::NONE && !frame.is_loop {
            if self.reachable {
                self.jump(top, self.here());
            }
            self.enter_label();
        } else if self.reachable {
            self.locals.add_exit(frame.scope, self.here(), Edge::NONE);
        }
        self.frames.pop();
    }

    fn br(&mut self, depth: u32) {
        match self.frame_at(depth) {
            0 => self.ret(),
            frame => self.jump(frame, self.here()),
        }
        self.reachable = false;
    }

    fn br_if(&mut self, depth: u32) {
        let condition = self.pop_condition();
        let Some(is_likely) = self.branch_hint() else { return self.branch_if(condition, depth) };
        self.settle_fuel();
        let [taken, next] = [(); 2].map(|()| self.builder.create_block());
        self.builder.branch(condition, taken, next);
        self.builder.switch_to(taken);
        if !is_likely {
            self.builder.mark_rare();
        }
        self.jump(self.frame_at(depth), self.here());
        self.builder.switch_to(next);
        if is_likely {
            self.builder.mark_rare();
        }
    }

    fn br_on_null(&mut self, depth: u32) {
        let reference = self.pop();
        let is_null = self.builder.icmp_imm(IntCond::Eq, self.shape_of(reference), reference, 0);
        self.branch_if(is_null, depth);
        self.push(reference);
    }

    fn br_on_non_null(&mut self, depth: u32) {
        let reference = *self.stack.last().expect(VALIDATED);
        let is_set = self.builder.icmp_imm(IntCond::Ne, self.shape_of(reference), reference, 0);
        self.branch_if(is_set, depth);
        self.pop();
    }

    fn branch_if(&mut self, condition: Value, depth: u32) {
        self.settle_fuel();
        let frame = self.frame_at(depth);
        let (label, next) = (self.label(frame), self.builder.create_block());
        let [taken, _] = self.builder.branch(condition, label, next);
        self.connect(frame, taken, self.here());
        self.builder.switch_to(next);
    }

    fn br_table(&mut self, table: BrTable<'_>) {
        let index = self.pop();
        self.settle_fuel();
        self.switch_targets.clear();
        for depth in table.targets().map(|depth| depth.expect(VALIDATED)).chain([table.default()]) {
            let label = self.label(self.frame_at(depth));
            self.switch_targets.push(label);
        }
        for edge in self.builder.switch(index, &self.switch_targets) {
            let frame = self.frame_of_label[self.builder.func().edge_target(edge).index()];
            self.connect(frame as usize, edge, self.here());
        }
        self.reachable = false;
    }

    fn ret(&mut self) {
        self.save_fuel();
        self.builder.ret(&self.stack[self.stack.len() - self.frames[0].results.len()..]);
        self.reachable = false;
    }

    pub(super) fn trap(&mut self, code: TrapCode) {
        self.save_fuel();
        self.builder.trap(code);
        self.reachable = false;
    }

    fn select(&mut self) {
        let condition = self.pop_condition();
        let [if_true, if_false] = self.pop_many();
        let value = self.builder.select(condition, if_true, if_false);
        self.push(value);
    }

    #[inline]
    fn local_get(&mut self, local: u32) {
        let here = self.here();
        let value =
            if self.uses_cells { self.load_local(local) } else { self.locals.get(&mut self.builder, local, here) };
        self.push(value);
    }

    #[inline]
    fn local_set(&mut self, local: u32) {
        self.local_tee(local);
        self.pop();
    }

    #[inline]
    fn local_tee(&mut self, local: u32) {
        let value = *self.stack.last().expect(VALIDATED);
        if self.uses_cells { self.store_local(local, value) } else { self.locals.set(local, self.here(), value) }
    }
}
