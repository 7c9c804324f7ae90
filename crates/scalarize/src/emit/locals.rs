//! Gives locals to the values of the IR. Values whose lives do not overlap share one.
//!
//! Edges set their targets' parameters before they branch, taken or not. That cannot harm a block further on. A loop's
//! parameter may still be needed, though, and is then *sent* to a local of its own and *received* from there.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use laneway_codegen::ir::Value;
use rustc_hash::FxHashMap;
use wasm_encoder::{Encode, InstructionSink, ValType};

use crate::lift::LocalMap;
use crate::report::Limit;

const ONE_BYTE_INDICES: u32 = 128;

/// Times are positions in the list of steps.
type Time = u32;

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Get,
    Set,
    /// Sets the variable from another.
    Copy(u32),
    Nothing,
    Tee,
}

/// An instruction that is to be put into the code.
#[derive(Clone, Copy)]
struct Step {
    offset: u32,
    action: Action,
    variable: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Home {
    Undecided,
    /// One of the function's own locals.
    Own(u32),
    /// The same as another variable's.
    With(u32),
    New(u32),
}

#[derive(Clone, Copy)]
struct Variable {
    ty: ValType,
    home: Home,
    start: Time,
    end: Time,
    gets: u32,
    /// The last loop that gets it and does not set it, and through which it therefore lives.
    outlives: Option<u32>,
    /// The variable that it is copied from, and can stay in up to `until`.
    source: Option<u32>,
    /// For a copy of one of the function's locals, an offset in the rest. For what is sent, the time of the first back edge.
    until: u32,
}

struct Loop {
    start: Time,
    end: Time,
    last_block: u32,
}

/// A new local.
struct Slot {
    ty: ValType,
    uses: u32,
    index: u32,
}

#[derive(Default)]
pub(super) struct Locals {
    steps: Vec<Step>,
    variables: Vec<Variable>,
    /// The variable of each value, and the one in which a loop's parameter is sent.
    of_value: Vec<[Option<u32>; 2]>,
    loops: Vec<Loop>,
    open_loops: Vec<u32>,
}

impl Locals {
    pub fn begin(&mut self, values: usize) {
        self.steps.clear();
        self.variables.clear();
        self.of_value.clear();
        self.of_value.resize(values, [None; 2]);
        self.loops.clear();
        self.open_loops.clear();
    }

    fn now(&self) -> Time {
        self.steps.len() as Time
    }

    pub fn enter_block(&mut self, position: u32, last_of_loop: Option<u32>) {
        while let Some(ended) = self.open_loops.pop_if(|&mut open| self.loops[open as usize].last_block < position) {
            self.loops[ended as usize].end = self.now();
        }
        if let Some(last_block) = last_of_loop {
            self.open_loops.push(self.loops.len() as u32);
            self.loops.push(Loop { start: self.now(), end: Time::MAX, last_block });
        }
    }

    fn add_variable(&mut self, ty: ValType, home: Home) -> u32 {
        let (start, end) = (self.now(), self.now());
        self.variables.push(Variable { ty, home, start, end, gets: 0, outlives: None, source: None, until: u32::MAX });
        self.variables.len() as u32 - 1
    }

    fn variable(&mut self, value: Value, is_sent: bool, ty: ValType) -> u32 {
        let variable = self.of_value[value.index()][usize::from(is_sent)];
        let variable = variable.unwrap_or_else(|| self.add_variable(ty, Home::Undecided));
        *self.of_value[value.index()][usize::from(is_sent)].insert(variable)
    }

    fn step(&mut self, offset: usize, action: Action, variable: u32) -> &mut Variable {
        self.variables[variable as usize].end = self.now();
        self.steps.push(Step { offset: offset as u32, action, variable });
        &mut self.variables[variable as usize]
    }

    pub fn set(&mut self, offset: usize, value: Value, ty: ValType) {
        let variable = self.variable(value, false, ty);
        self.step(offset, Action::Set, variable);
    }

    /// Defines `value` as what `local` holds, which it does up to the offset `until` of the rest.
    pub fn borrow(&mut self, offset: usize, value: Value, ty: ValType, local: u32, until: u32) {
        let (source, variable) = (self.add_variable(ty, Home::Own(local)), self.variable(value, false, ty));
        let variable = self.step(offset, Action::Copy(source), variable);
        (variable.home, variable.until) = (Home::Own(local), until);
    }

    pub fn send(&mut self, offset: usize, param: Value, ty: ValType) {
        let (variable, now) = (self.variable(param, true, ty), self.now());
        let variable = self.step(offset, Action::Set, variable);
        if variable.start < now {
            variable.until = variable.until.min(now);
        }
    }

    pub fn receive(&mut self, offset: usize, param: Value) {
        let sent = self.of_value[param.index()][1].expect("an edge enters the loop");
        self.variables[sent as usize].outlives = self.open_loops.last().copied();
        let variable = self.variable(param, false, self.variables[sent as usize].ty);
        self.step(offset, Action::Copy(sent), variable).source = Some(sent);
    }

    /// Gets `value`, when the rest has been written up to `copied`.
    pub fn get(&mut self, offset: usize, value: Value, copied: u32) {
        let variable = self.of_value[value.index()][0].expect("a definition comes before its uses");
        let start = self.variables[variable as usize].start;
        let around_start = self.open_loops.partition_point(|&open| self.loops[open as usize].start <= start);
        let outlives = self.open_loops.get(around_start).copied();
        let variable = self.step(offset, Action::Get, variable);
        variable.gets += 1;
        variable.outlives = outlives.or(variable.outlives);
        if copied > variable.until {
            variable.home = Home::Undecided;
        }
    }

    /// A function's body: the declarations, then `code` with the steps in it.
    pub fn finish(&mut self, code: &[u8], own: &LocalMap) -> Result<Vec<u8>, Limit> {
        self.save_steps();
        let mut slots = self.allocate();
        Limit::LOCALS.check(own.count as usize + slots.len())?;
        let declared = self.number(&mut slots, own.count);

        let mut body = Vec::with_capacity(code.len() + 2 * self.steps.len());
        (own.declared.len() + declared.len()).encode(&mut body);
        for (count, ty) in own.declared.iter().chain(&declared) {
            count.encode(&mut body);
            ty.encode(&mut body);
        }
        let local = |mut variable: u32| loop {
            match self.variables[variable as usize].home {
                Home::With(other) => variable = other,
                Home::Own(index) => return index,
                Home::New(slot) => return slots[slot as usize].index,
                Home::Undecided => unreachable!("each variable that is set has a home"),
            }
        };
        let mut copied = 0;
        for &Step { offset, action, variable } in &self.steps {
            body.extend_from_slice(&code[copied..offset as usize]);
            copied = offset as usize;
            let mut sink = InstructionSink::new(&mut body);
            match action {
                Action::Get => sink.local_get(local(variable)),
                Action::Set => sink.local_set(local(variable)),
                Action::Tee => sink.local_tee(local(variable)),
                Action::Copy(from) if local(from) != local(variable) => {
                    sink.local_get(local(from)).local_set(local(variable))
                }
                Action::Copy(_) | Action::Nothing => continue,
            };
        }
        body.extend_from_slice(&code[copied..]);
        Ok(body)
    }

    /// Completes the lives, and does without the copies and the locals that are not needed.
    fn save_steps(&mut self) {
        for index in 0..self.variables.len() {
            let variable = &mut self.variables[index];
            variable.end = variable.end.max(variable.outlives.map_or(0, |outlived| self.loops[outlived as usize].end));
            let Variable { source, end, .. } = *variable;
            if let Some(sent) = source.filter(|&sent| end < self.variables[sent as usize].until) {
                self.variables[index].home = Home::With(sent);
                self.variables[sent as usize].end = self.variables[sent as usize].end.max(end);
            }
        }
        for time in 1..self.steps.len() {
            let [set, get] = &mut self.steps[time - 1..=time] else { unreachable!("the range has two steps") };
            if (set.action, get.action) == (Action::Set, Action::Get)
                && (set.offset, set.variable) == (get.offset, get.variable)
            {
                let is_all = self.variables[set.variable as usize].gets == 1;
                (set.action, get.action) = (if is_all { Action::Nothing } else { Action::Tee }, Action::Nothing);
            }
        }
    }

    fn allocate(&mut self) -> Vec<Slot> {
        let (mut slots, mut free) = (Vec::<Slot>::new(), FxHashMap::<ValType, BinaryHeap<Reverse<u32>>>::default());
        let mut living = BinaryHeap::<Reverse<(Time, u32)>>::new();
        for (step, now) in self.steps.iter().zip(0..) {
            let variable = &mut self.variables[step.variable as usize];
            if variable.home != Home::Undecided || step.action == Action::Nothing {
                continue;
            }
            while let Some(&Reverse((_, slot))) = living.peek().filter(|first| first.0.0 < now) {
                free.entry(slots[slot as usize].ty).or_default().push(Reverse(slot));
                living.pop();
            }
            let Reverse(slot) = free.get_mut(&variable.ty).and_then(BinaryHeap::pop).unwrap_or_else(|| {
                slots.push(Slot { ty: variable.ty, uses: 0, index: 0 });
                Reverse(slots.len() as u32 - 1)
            });
            variable.home = Home::New(slot);
            living.push(Reverse((variable.end, slot)));
        }
        slots
    }

    /// Gives the indices that take one byte to the slots that are named most. Gives the groups to declare.
    fn number(&self, slots: &mut [Slot], first: u32) -> Vec<(u32, ValType)> {
        for step in self.steps.iter().filter(|step| step.action != Action::Nothing) {
            if let Home::New(slot) = self.variables[step.variable as usize].home {
                slots[slot as usize].uses += 1;
            }
        }
        let mut order: Vec<&mut Slot> = slots.iter_mut().collect();
        order.sort_by_key(|slot| Reverse(slot.uses));
        let short = order.len().min(ONE_BYTE_INDICES.saturating_sub(first) as usize);
        order[..short].sort_by_key(|slot| slot.ty);
        order[short..].sort_by_key(|slot| slot.ty);
        order.iter_mut().zip(first..).for_each(|(slot, index)| slot.index = index);
        order.chunk_by(|a, b| a.ty == b.ty).map(|group| (group.len() as u32, group[0].ty)).collect()
    }
}
