//! One vector loop. A scalar loop gets a wide one, and a narrow one for what that leaves.

use super::body::{Body, Carried, Iteration, Kind, Recurrence, Window, identity};
use super::cost::Costs;
use super::pack::{Layout, Packed, Packer, join, shape_for};
use super::scalars::{Scalars, strode};
use crate::ir::{Block, Builder, IntCond, Lane, Op, Shape, Value};

/// All that an iteration must do.
pub struct Work<'a> {
    pub body: Body<'a>,
    pub iteration: Iteration,
    pub windows: Vec<Window>,
    /// The values that are needed after the loop, and that only the last iteration can give.
    pub lasts: Vec<Value>,
}

/// How far the loop has come.
#[derive(Clone)]
pub struct Progress {
    /// The iterations that the guard has admitted and that have not run.
    pub left: Value,
    /// The value of each of [`Work::kept`], and then of each of [`Work::lasts`].
    pub state: Vec<Value>,
}

/// What a vector loop is emitted with.
pub struct Site<'a> {
    /// The first iteration's scalars.
    pub first: &'a Scalars,
    /// The iterations that the guard has admitted.
    pub count: Value,
    /// Goes on in the scalar loop. Its parameters are those of a [`Progress`], without the lasts.
    pub resume: Block,
}

pub struct Emitted {
    pub progress: Progress,
    /// The blocks that run in each round.
    pub round: [Block; 2],
    /// See [`Packer::slack`].
    pub slack: Vec<i32>,
}

impl Progress {
    pub fn args(&self) -> Vec<Value> {
        [&[self.left], &self.state[..]].concat()
    }

    /// Gives `block` a parameter for each part.
    pub fn params_like(&self, out: &mut Builder, block: Block) -> Progress {
        let mut params = self.args().into_iter().map(|arg| out.add_param(block, out.func().ty(arg)));
        Progress { left: params.next().expect("it comes first"), state: params.collect() }
    }
}

impl Work<'_> {
    /// The parameters that no formula gives.
    pub fn kept(&self) -> impl Iterator<Item = &Carried> {
        self.iteration
            .carried
            .iter()
            .filter(|carried| !matches!(carried.recurrence, Recurrence::Induction(_) | Recurrence::Strided(_)))
    }

    fn inductions(&self) -> impl Iterator<Item = (Value, i32)> {
        self.iteration.carried.iter().filter_map(|carried| match carried.recurrence {
            Recurrence::Induction(step) => Some((carried.param, step)),
            _ => None,
        })
    }

    fn strided(&self) -> impl Iterator<Item = (Value, Value)> {
        self.iteration.carried.iter().filter_map(|carried| match carried.recurrence {
            Recurrence::Strided(stride) => Some((carried.param, stride)),
            _ => None,
        })
    }

    /// What vector code must compute.
    pub fn roots(&self) -> Vec<Value> {
        let mut roots: Vec<Value> = self.body.stores.iter().map(|store| store.value).collect();
        for carried in self.kept() {
            match &carried.recurrence {
                Recurrence::Reduction(_, terms) => roots.extend(terms.iter().map(|term| term.value)),
                _ => roots.push(carried.next),
            }
        }
        [roots, self.iteration.failures.clone(), self.lasts.clone()].concat()
    }

    /// The scalars of the iteration that follows so many others.
    pub fn scalars_after(&self, out: &mut Builder, first: &Scalars, iterations: Value) -> Scalars {
        let mut scalars = first.clone();
        scalars.values.retain(|&value, _| self.body.fact(value).kind == Kind::Uniform);
        for (param, step) in self.inductions() {
            scalars.values.insert(param, out.stepped(first.values[&param], iterations, step.into()));
        }
        for (param, stride) in self.strided() {
            let stride = scalars.get(&self.body, out, stride);
            scalars.values.insert(param, strode(out, first.values[&param], iterations, stride));
        }
        scalars
    }

    /// Emits a loop that runs while `layout.iterations` are left, of which there are that many at first. It starts in the
    /// current block, and leaves the builder in the one after the loop.
    pub fn emit(
        &self,
        out: &mut Builder,
        costs: &Costs,
        layout: Layout,
        site: &Site,
        start: &Progress,
    ) -> Packed<Emitted> {
        let (body, at_once) = (&self.body, layout.iterations as i32);
        let done = out.binary(Op::Sub, Shape::I32, site.count, start.left);
        let mut before = self.scalars_after(out, site.first, done);
        let strides = body.streams.iter().filter_map(|stream| stream.stride());
        strides.for_each(|stride| _ = before.get(body, out, stride));
        let (setup, round, mut within) = (out.current_block(), out.create_block(), before.clone());

        // The parameters of a round: those that step, each with its first value and its step, and then the vectors.
        let mut counters = Vec::new();
        let mut counter = |out: &mut Builder, first: Value, step: Value| {
            let ty = out.func().ty(first);
            let per_round = out.binary_imm(Op::Mul, Shape::of(ty), step, at_once as u64);
            counters.push((out.add_param(round, ty), first, per_round));
            counters[counters.len() - 1].0
        };
        let down = out.i32(-1);
        counter(out, start.left, down);
        for (param, step) in self.inductions() {
            let step = out.constant(Shape::of(body.func().ty(param)), step as u64);
            within.values.insert(param, counter(out, before.values[&param], step));
        }
        for (param, stride) in self.strided() {
            within.values.insert(param, counter(out, before.values[&param], before.values[&stride]));
        }
        for (index, stream) in body.streams.iter().enumerate().filter(|(_, stream)| stream.moves()) {
            let first = site.first.pointers[&index];
            let lead = out.binary_imm(Op::Add, Shape::I32, done, if stream.step < 0 { at_once as u64 - 1 } else { 0 });
            let (pointer, step) = match stream.stride().map(|stride| before.values[&stride]) {
                Some(stride) => (strode(out, first, lead, stride), stride),
                None => (out.stepped(first, lead, stream.step.into()), out.i32(stream.step)),
            };
            within.pointers.insert(index, counter(out, pointer, step));
        }
        let mut initial: Vec<Value> = counters.iter().map(|&(_, first, _)| first).collect();
        let mut vectors = Vec::new();
        for (carried, &scalar) in self.kept().zip(&start.state) {
            let lane = Shape::of(body.func().ty(carried.param)).lane;
            initial.push(match carried.recurrence {
                Recurrence::Reduction(op, _) => {
                    let shape = layout.accumulator(lane);
                    out.constant(shape, identity(op, shape).expect("it is a reduction"))
                }
                _ => out.unary(Op::Splat, shape_for(lane, layout.iterations), scalar),
            });
            vectors.push(out.add_param(round, out.func().ty(initial[initial.len() - 1])));
        }
        out.jump(round, &initial);
        out.switch_to(round);

        let mut packer = Packer::new(body, out, costs, layout, within);
        packer.setup = Some((setup, before));
        let (next, lasts) = self.pack(&mut packer, layout, &vectors)?;
        let mut failed = None;
        if let Some(fails) = packer.any(&self.iteration.failures)? {
            let blocks = [(); 2].map(|()| packer.out.create_block());
            packer.out.branch(fails, blocks[0], blocks[1]);
            packer.out.switch_to(blocks[1]);
            failed = Some(blocks[0]);
        }
        packer.finish_stores();
        let (slack, latch, after) = (packer.slack, out.current_block(), out.create_block());
        if out.func().constant(start.left).is_some_and(|left| left < 2 * at_once as u64) {
            out.jump(after, &[]);
        } else {
            let step = |&(param, _, step): &(Value, Value, Value)| {
                out.binary(Op::Add, Shape::of(out.func().ty(param)), param, step)
            };
            let args: Vec<Value> = counters.iter().map(step).chain(next.iter().copied()).collect();
            let goes_on = out.icmp_imm(IntCond::UGe, Shape::I32, args[0], at_once as u64);
            let [back, _] = out.branch(goes_on, round, after);
            out.func_mut().set_edge_args(back, &args);
        }

        if let Some(failed) = failed {
            out.switch_to(failed);
            out.mark_rare();
            let state = self.scalar_state(out, layout, start, &vectors);
            out.jump(site.resume, &Progress { left: counters[0].0, state }.args());
        }
        out.switch_to(after);
        let mut state = self.scalar_state(out, layout, start, &next);
        for (&last, vector) in self.lasts.iter().zip(lasts) {
            state.push(Packer::last_lane(out, vector, Shape::of(body.func().ty(last)).lane, layout.iterations));
        }
        let left = out.binary_imm(Op::And, Shape::I32, start.left, at_once as u64 - 1);
        Ok(Emitted { progress: Progress { left, state }, round: [round, latch], slack })
    }

    /// Makes all of a round but its stores. Gives the next values of `vectors`, and the vectors of the lasts.
    fn pack(&self, packer: &mut Packer, layout: Layout, vectors: &[Value]) -> Packed<(Vec<Value>, Vec<Value>)> {
        let kept = || self.kept().zip(vectors.iter().copied());
        let previous = kept().filter(|(carried, _)| matches!(carried.recurrence, Recurrence::Previous));
        packer.previous.extend(previous.map(|(carried, vector)| (carried.param, (carried.next, vector))));
        for window in &self.windows {
            let mut written = Vec::new();
            let size = self.body.stores[window.stores.start].place.bytes as usize;
            let is_even =
                self.body.stores[window.stores.clone()].iter().all(|store| store.place.bytes as usize == size);
            let fields = if is_even && layout.items == 1 { layout.int_lane.bytes() / size } else { 1 };
            for stores in self.body.packs_of(window.stores.clone(), |_| layout.items.max(fields)) {
                let stores = &self.body.stores[stores];
                let are_fields = stores.len() > layout.items;
                written.extend(if are_fields {
                    packer.prepare_fields(stores)?
                } else {
                    packer.prepare_stores(stores)?
                });
            }
            packer.store_window(window, &written);
        }
        let lane_of = |value: Value| -> Lane { Shape::of(self.body.func().ty(value)).lane };
        let next = |(carried, vector): (&Carried, Value)| match &carried.recurrence {
            Recurrence::Reduction(op, terms) => {
                packer.reduce(*op, layout.accumulator(lane_of(carried.param)), vector, terms)
            }
            _ => packer.vector(&[carried.next], lane_of(carried.param)),
        };
        let next = kept().map(next).collect::<Packed<_>>()?;
        Ok((next, self.lasts.iter().map(|&last| packer.vector(&[last], lane_of(last))).collect::<Packed<_>>()?))
    }

    /// What the kept parameters are, when the vector loop's are `vectors`.
    fn scalar_state(&self, out: &mut Builder, layout: Layout, start: &Progress, vectors: &[Value]) -> Vec<Value> {
        let scalar = |((carried, &initial), &vector): ((&Carried, &Value), &Value)| {
            let lane = Shape::of(self.body.func().ty(carried.param)).lane;
            match carried.recurrence {
                Recurrence::Reduction(op, _) => {
                    let joined = Packer::across_lanes(out, op, lane, vector);
                    join(out, op, initial, joined)
                }
                _ => Packer::last_lane(out, vector, lane, layout.iterations),
            }
        };
        self.kept().zip(&start.state).zip(vectors).map(scalar).collect()
    }
}
