//! Every pass from IR to machine code, in the order in which they run.
//!
//! Each leaves a function that the verifier accepts, so one that makes a mess tidies up before it returns. A pass with
//! nothing to do on a target returns at once.

use crate::back_end::BackEnd;
use crate::heap::{HeapLowering, versioning};
use crate::ir::{Function, Op};
use crate::legalise::Legaliser;
use crate::opt::arrange::Arrange;
use crate::opt::invariants::Invariants;
use crate::opt::schedule::Scheduler;
use crate::opt::shuffles::Shuffles;
use crate::opt::value_numbering::ValueNumbering;
use crate::opt::{
    Cleaner, bitmasks, byte_products, expansion, halves, lane_conversions, lane_stores, lane_sums, merge_blocks,
    optional_operations, prefetch, redundant_loads, selects,
};
use crate::remark::Remarks;
use crate::target::HalfPrecision;
use crate::vectorise::Vectoriser;
use crate::widen::Widener;
use crate::{CompiledFunction, Error, Scalarizer, Target};

pub(crate) const PASSES: &[Pass] = &[
    pass("emulate-halves", |w, func| w.lower_halves(func, HalfPrecision::None)),
    pass("scalarize", |w, func| w.scalarizer.run_for(func, w.target)),
    pass("optional-operations", |w, func| optional_operations::settle(func, w.target)),
    pass("early-branches", |w, func| w.cleaner.simplify_branches(func)),
    pass("redundant-params", |w, func| w.cleaner.remove_redundant_params(func)),
    pass("redundant-loads", |w, func| redundant_loads::remove(func, &mut w.cleaner.substitution)),
    pass("dead-code", |w, func| w.cleaner.remove_dead_code(func)),
    pass("branches", |w, func| w.cleaner.simplify_branches(func)),
    pass("selects", Workspace::form_selects),
    pass("merge-blocks", |_, func| merge_blocks::merge(func)),
    pass("lane-moves", Workspace::merge_lane_moves),
    pass("bitmasks", Workspace::defer_bitmasks),
    pass("arrange", |w, func| w.arrange.run(func)),
    pass("store-groups", |w, func| w.form_groups(func, Op::Store)),
    pass("load-groups", |w, func| w.form_groups(func, Op::Load)),
    pass("shuffles", Workspace::improve_shuffles),
    pass("byte-products", Workspace::regroup_byte_products),
    pass("value-numbering", Workspace::number_values),
    pass("invariants", |w, func| w.invariants.hoist(func)),
    pass("widen", Workspace::widen),
    pass("vectorise-nests", Workspace::vectorise_nests),
    pass("vectorise", Workspace::vectorise),
    pass("convert-halves", |w, func| w.lower_halves(func, HalfPrecision::Conversions)),
    pass("schedule", |w, func| w.scheduler.run(func)),
    pass("prefetch", |w, func| prefetch::insert(func, w.target)),
    pass("lane-sums", Workspace::accumulate_lane_sums),
    pass("version-loops", Workspace::version_loops),
    pass("expand-vectors", Workspace::expand_vectors),
    fallible("legalise", Workspace::legalise),
    fallible("heap", Workspace::lower_heap),
    pass("prepare", |w, func| (w.target.info().prepare)(func)),
    machine("select", |w, func| w.back_end.select(func, w.checks)),
    machine("allocate", |w, func| w.back_end.allocate(func, w.checks)),
    machine("emit", |w, func| w.back_end.emit(func).map(|compiled| w.compiled = Some(compiled))),
];

/// The first pass must run before the second, for the reason given. The crate does not build otherwise.
const ORDER: &[(&str, &str, &str)] = &[
    ("emulate-halves", "scalarize", "no operation on halves has a scalar form"),
    ("scalarize", "redundant-loads", "scalarizing makes loads of lanes, which may repeat"),
    ("optional-operations", "shuffles", "a narrowed product is recognised by its shuffle as written"),
    ("optional-operations", "widen", "widening must see the operations that the target has"),
    ("early-branches", "redundant-params", "an edge from an unreachable block would count as a way in"),
    ("redundant-params", "redundant-loads", "addresses are compared as values"),
    ("redundant-params", "dead-code", "a redundant parameter is left for dead code removal"),
    ("dead-code", "branches", "only a block without dead code is seen to be empty"),
    ("branches", "selects", "an arm is recognised once the empty blocks around it are gone"),
    ("selects", "merge-blocks", "a branch that has become selects leaves a jump to merge across"),
    ("merge-blocks", "lane-moves", "stores are joined within a block"),
    ("lane-moves", "shuffles", "its shuffles may be composed with others"),
    ("merge-blocks", "bitmasks", "a mask's bits must be in the block that branches on them"),
    ("bitmasks", "arrange", "deferring a mask's bits adds blocks"),
    ("arrange", "store-groups", "a shuffle's cost depends on whether it is in a loop"),
    ("dead-code", "store-groups", "a dead user would keep a shuffle from counting as saved"),
    ("load-groups", "shuffles", "groups leave shuffles that do nothing"),
    ("shuffles", "value-numbering", "a shuffle with a second user cannot be composed with the first"),
    ("shuffles", "byte-products", "its shifts and masks must not be composed with its shuffles"),
    ("byte-products", "widen", "it reads vectors of 128 bits"),
    ("arrange", "value-numbering", "it looks for loops"),
    ("arrange", "invariants", "hoisting needs loops and frequencies"),
    ("arrange", "widen", "widening needs loops"),
    ("widen", "vectorise-nests", "a function with a wide vector is not widened"),
    ("vectorise-nests", "vectorise", "a nest must have no vector in it"),
    ("widen", "convert-halves", "a conversion changes the size of a lane, and is not widened"),
    ("vectorise", "schedule", "vector code has a pressure of its own"),
    ("schedule", "prefetch", "a prefetch keeps its place, and so would hold loads in theirs"),
    ("schedule", "heap", "a heap pointer must not move across the check that covers it"),
    ("vectorise", "lane-sums", "vector code has sums of its own"),
    ("schedule", "version-loops", "a loop must end with its counter"),
    ("version-loops", "heap", "it looks for accesses by index"),
    ("expand-vectors", "legalise", "lanes of 64 bits become values of i64"),
    ("vectorise", "legalise", "a guard computes in i64"),
    ("vectorise", "heap", "vector code accesses the heap by index"),
    ("legalise", "heap", "the two halves of an i64 share a bounds check"),
    ("heap", "prepare", "only accesses through one pointer can be paired"),
    ("prepare", "select", "it arranges the IR for selection"),
    ("legalise", "select", "selection has rules only for legal operations"),
    ("select", "allocate", "registers are given to selected instructions"),
    ("allocate", "emit", "an instruction is encoded with its registers"),
];

const _: () = if let Some(reason) = broken_constraint(PASSES, ORDER) {
    panic!("{}", reason);
};

/// The passes that only improve the IR, up to and including prefetching.
pub(crate) const OPTIMISATIONS: &[Pass] = PASSES.split_at(position(PASSES, "prefetch") + 1).0;

pub(crate) struct Pass {
    pub name: &'static str,
    action: Action,
}

enum Action {
    Infallible(fn(&mut Workspace, &mut Function)),
    Fallible(fn(&mut Workspace, &mut Function) -> Result<(), Error>),
    /// Works on machine instructions, and has checks of its own.
    Machine(fn(&mut Workspace, &mut Function) -> Result<(), Error>),
}

const fn pass(name: &'static str, run: fn(&mut Workspace, &mut Function)) -> Pass {
    Pass { name, action: Action::Infallible(run) }
}

const fn fallible(name: &'static str, run: fn(&mut Workspace, &mut Function) -> Result<(), Error>) -> Pass {
    Pass { name, action: Action::Fallible(run) }
}

const fn machine(name: &'static str, run: fn(&mut Workspace, &mut Function) -> Result<(), Error>) -> Pass {
    Pass { name, action: Action::Machine(run) }
}

impl Pass {
    pub fn works_on_ir(&self) -> bool {
        !matches!(self.action, Action::Machine(_))
    }

    pub fn run(&self, workspace: &mut Workspace, func: &mut Function) -> Result<(), Error> {
        match self.action {
            Action::Infallible(run) => run(workspace, func),
            Action::Fallible(run) | Action::Machine(run) => run(workspace, func)?,
        }
        Ok(())
    }
}

const fn position(passes: &[Pass], name: &str) -> usize {
    let mut position = 0;
    while position < passes.len() {
        if passes[position].name.eq_ignore_ascii_case(name) {
            return position;
        }
        position += 1;
    }
    panic!("no pass has this name")
}

/// The reason for the first constraint that `passes` do not meet.
const fn broken_constraint<'a>(passes: &[Pass], mut order: &[(&str, &str, &'a str)]) -> Option<&'a str> {
    while let [(first, second, reason), rest @ ..] = order {
        if position(passes, first) >= position(passes, second) {
            return Some(reason);
        }
        order = rest;
    }
    None
}

/// What the passes work with: the target, and buffers that serve one function after another.
pub(crate) struct Workspace {
    pub target: Target,
    pub checks: bool,
    scalarizer: Scalarizer,
    cleaner: Cleaner,
    numbering: ValueNumbering,
    arrange: Arrange,
    shuffles: Shuffles,
    invariants: Invariants,
    widener: Option<Widener>,
    vectoriser: Option<Vectoriser>,
    scheduler: Scheduler,
    /// What has become of the loops of the function in hand.
    pub remarks: Remarks,
    legaliser: Option<Legaliser>,
    heap: HeapLowering,
    pub back_end: Box<dyn BackEnd>,
    /// What the last pass makes.
    pub compiled: Option<CompiledFunction>,
}

impl Workspace {
    pub fn new(target: Target, checks: bool) -> Workspace {
        let back_end = (target.arch().info().back_end)(target);
        Workspace {
            target,
            checks,
            scalarizer: Scalarizer::default(),
            cleaner: Cleaner::default(),
            numbering: ValueNumbering::default(),
            arrange: Arrange::default(),
            shuffles: Shuffles::default(),
            invariants: Invariants::default(),
            widener: Widener::new(target),
            vectoriser: Vectoriser::new(target),
            remarks: Remarks::default(),
            legaliser: target.arch().info().expand.map(|expand| Legaliser::new(target, expand)),
            heap: HeapLowering::new(target),
            scheduler: Scheduler::new(target, back_end.register_counts()),
            back_end,
            compiled: None,
        }
    }

    /// Only on a target that has just this much `support`.
    fn lower_halves(&mut self, func: &mut Function, support: HalfPrecision) {
        if self.target.half_precision() == support && halves::lower(func, self.target) {
            self.cleaner.prune_values(func);
        }
    }

    fn expand_vectors(&mut self, func: &mut Function) {
        let (target, Some(expand)) = (self.target, self.target.info().expand_vectors) else { return };
        if expansion::expand_all(func, |inst| inst.shape.is_vector(), |builder, inst| expand(builder, target, inst)) {
            self.cleaner.prune_values(func);
        }
    }

    fn form_selects(&mut self, func: &mut Function) {
        if selects::form(func, self.target) {
            self.cleaner.simplify_branches(func);
            self.cleaner.prune_values(func);
        }
    }

    fn merge_lane_moves(&mut self, func: &mut Function) {
        let has_vectors = func.values().any(|value| func.inst(value).shape.is_vector());
        if has_vectors && lane_conversions::run(func, self.target) | lane_stores::merge(func) {
            self.cleaner.remove_dead_code(func);
        }
    }

    fn regroup_byte_products(&mut self, func: &mut Function) {
        if byte_products::regroup(func, self.target) {
            self.cleaner.remove_dead_code(func);
        }
    }

    fn number_values(&mut self, func: &mut Function) {
        if self.numbering.run(func, &mut self.cleaner.substitution) {
            self.cleaner.prune_values(func);
        }
    }

    fn defer_bitmasks(&mut self, func: &mut Function) {
        if !self.target.vector_unit().has_cheap_mask_bits && bitmasks::defer(func) {
            merge_blocks::merge(func);
        }
    }

    fn form_groups(&mut self, func: &mut Function, direction: Op) {
        if self.shuffles.form_groups(func, self.back_end.planner(), direction) {
            self.cleaner.remove_dead_code(func);
        }
    }

    fn improve_shuffles(&mut self, func: &mut Function) {
        if self.shuffles.improve(func, self.back_end.planner(), &mut self.cleaner.substitution) {
            self.cleaner.remove_dead_code(func);
        }
    }

    pub fn changes_loops(&self) -> bool {
        self.widener.is_some() || self.vectoriser.is_some()
    }

    fn vectorise_nests(&mut self, func: &mut Function) {
        let mut done = Vec::new();
        while self
            .vectoriser
            .as_mut()
            .is_some_and(|vectoriser| vectoriser.vectorise_nest(func, &mut done, &mut self.remarks))
        {
            self.tidy_loops(func);
        }
    }

    fn vectorise(&mut self, func: &mut Function) {
        let Some(vectoriser) = &mut self.vectoriser else { return };
        if vectoriser.run(func, &mut self.remarks) {
            self.tidy_loops(func);
        }
    }

    fn accumulate_lane_sums(&mut self, func: &mut Function) {
        if self.target.is_bare() {
            lane_sums::run(func, &mut self.cleaner);
        }
    }

    fn version_loops(&mut self, func: &mut Function) {
        if self.target.is_bare() && versioning::run(func) {
            self.tidy_loops(func);
        }
    }

    /// After a pass that has put new loops beside old ones.
    fn tidy_loops(&mut self, func: &mut Function) {
        self.cleaner.simplify_branches(func);
        self.cleaner.prune_values(func);
        merge_blocks::merge(func);
        self.arrange.run(func);
    }

    fn widen(&mut self, func: &mut Function) {
        self.remarks.begin(func);
        let Some(widener) = &mut self.widener else { return };
        if widener.run(func, &mut self.remarks) {
            self.tidy_loops(func);
        }
    }

    fn legalise(&mut self, func: &mut Function) -> Result<(), Error> {
        let Some(legaliser) = &mut self.legaliser else { return Ok(()) };
        legaliser.run(func)?;
        self.cleaner.prune_values(func);
        Ok(())
    }

    fn lower_heap(&mut self, func: &mut Function) -> Result<(), Error> {
        if self.heap.run(func)? {
            self.cleaner.remove_dead_code(func);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constraint_against_the_order_gives_its_reason() {
        let order = [("select", "emit", "met"), ("widen", "arrange", "broken")];
        assert_eq!(broken_constraint(PASSES, &order), Some("broken"));
    }

    #[test]
    fn no_two_passes_have_one_name() {
        for (index, pass) in PASSES.iter().enumerate() {
            assert_eq!(position(PASSES, pass.name), index, "{}", pass.name);
        }
    }
}
