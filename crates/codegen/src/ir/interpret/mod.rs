//! Runs IR directly, as the oracle for every pass and target. It is written to be plainly right, not fast, and shares
//! no lane logic with the compiler.

mod atomics;
mod datum;
mod float;
mod half;
mod integer;
mod lanes;

pub use datum::Datum;

use std::fmt;

use rustc_hash::FxHashMap;

use super::{Block, Edge, Effect, Function, Imm, Inst, Lane, Op, Region, TrapCode, Type, Value};
use crate::abi::{RECORD_CODE, RECORD_CONTEXT};

/// Which result to give where the IR allows several. A test can run under both to learn what is left open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Choice {
    /// A NaN result is positive with an empty payload, a relaxed operation acts as the strict one, a multiply-add
    /// rounds once, and a byte that does not matter is zero.
    #[default]
    Strict,
    /// A NaN result has every bit set, a relaxed operation takes the liberty that it has, a multiply-add rounds twice,
    /// and a byte that does not matter is all ones. `dot_relaxed` reads its second operand as unsigned.
    Relaxed,
}

/// Why a function did not return.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// It trapped.
    Trap(TrapCode),
    /// It threw, and nothing caught that.
    Uncaught,
    /// It ran for longer than it was allowed.
    OutOfFuel,
    /// The program did something that has no meaning in compiled code, such as following a wild pointer.
    Undefined(String),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stop::Trap(code) => write!(f, "trap: {}", code.name()),
            Stop::Uncaught => f.write_str("uncaught exception"),
            Stop::OutOfFuel => f.write_str("out of fuel"),
            Stop::Undefined(what) => write!(f, "undefined behaviour: {what}"),
        }
    }
}

impl std::error::Error for Stop {}

/// Runs functions that the verifier accepts. The fields are the machine's state, to be set before a run and read
/// after it.
#[non_exhaustive]
pub struct Interpreter<'a> {
    /// A direct call names its callee by position, and so does the code pointer of a function record.
    pub functions: &'a [Function],
    /// The heap of every context.
    pub heap: &'a mut [u8],
    /// The address at which the `memory` region sees the heap.
    pub heap_base: u64,
    /// What every other pointer points into.
    pub flat: &'a mut [u8],
    /// The address of the first byte of `flat`.
    pub flat_base: u64,
    /// The value of the context pointer.
    pub context: u64,
    /// Serves `call_native`, given the pointer and the arguments.
    pub native: Option<fn(u64, &[u64]) -> u64>,
    /// A call of the function at this position, which need not exist, throws.
    pub thrower: Option<u64>,
    /// How many more instructions may run.
    pub fuel: u64,
    /// How many activations the stack holds. One more is a stack overflow.
    pub max_depth: usize,
    /// What to do where an operation may give one of several results.
    pub choice: Choice,
}

struct Activation<'a> {
    func: &'a Function,
    context: u64,
    values: Vec<Datum>,
    cells: FxHashMap<(Lane, u64), Datum>,
    block: Block,
    /// The position in the block of the instruction that runs next, or of the call that is running.
    step: usize,
    /// The block's last call has thrown.
    has_caught: bool,
}

/// What an instruction asks of the stack.
enum Flow<'a> {
    Continue,
    Call(Activation<'a>),
    TailCall(Activation<'a>),
    Return(Vec<Datum>),
    Throw,
}

impl<'a> Interpreter<'a> {
    /// An interpreter with no memory, fuel for ten million instructions, and room for a thousand activations.
    pub fn new(functions: &'a [Function]) -> Interpreter<'a> {
        Interpreter {
            functions,
            heap: &mut [],
            heap_base: 0,
            flat: &mut [],
            flat_base: 0,
            context: 0,
            native: None,
            thrower: None,
            fuel: 10_000_000,
            max_depth: 1000,
            choice: Choice::default(),
        }
    }

    /// Calls the function at the position `index`.
    pub fn run(&mut self, index: usize, args: &[Datum]) -> Result<Vec<Datum>, Stop> {
        let mut activation = self.activation(index as u64, self.context, args)?;
        let mut callers = Vec::new();
        loop {
            self.fuel = self.fuel.checked_sub(1).ok_or(Stop::OutOfFuel)?;
            match self.step(&mut activation)? {
                Flow::Continue => {}
                Flow::Call(_) if callers.len() + 1 >= self.max_depth => {
                    return Err(Stop::Trap(TrapCode::StackOverflow));
                }
                Flow::Call(callee) => callers.push(std::mem::replace(&mut activation, callee)),
                Flow::TailCall(callee) if callee.func.result_types() != activation.func.result_types() => {
                    return Err(Stop::Undefined("a tail call to a function with other results".into()));
                }
                Flow::TailCall(callee) => activation = callee,
                Flow::Return(results) => {
                    let Some(caller) = callers.pop() else { return Ok(results) };
                    activation = caller;
                    activation.finish_call(&results)?;
                }
                Flow::Throw => {
                    while !activation.catch() {
                        activation = callers.pop().ok_or(Stop::Uncaught)?;
                    }
                }
            }
        }
    }

    fn activation(&self, index: u64, context: u64, args: &[Datum]) -> Result<Activation<'a>, Stop> {
        let func = usize::try_from(index).ok().and_then(|index| self.functions.get(index));
        let func = func.ok_or_else(|| Stop::Undefined(format!("a call to function {index}, which does not exist")))?;
        let values = vec![Datum::zero(Type::Void); func.value_count()];
        let (cells, block) = (FxHashMap::default(), func.entry());
        let mut activation = Activation { func, context, values, cells, block, step: 0, has_caught: false };
        activation.assign(func.params(func.entry()), args)?;
        Ok(activation)
    }

    fn step(&mut self, activation: &mut Activation<'a>) -> Result<Flow<'a>, Stop> {
        let func = activation.func;
        let value = activation.current();
        let inst = func.inst(value);
        let info = inst.op.info();
        let mut operands = [Datum::zero(Type::Void); 3];
        for (operand, &source) in operands.iter_mut().zip(inst.operands()) {
            *operand = activation.get(source);
        }
        let first = operands[0].bits();
        match (info.imm, info.effect) {
            (Imm::Call, _) => return self.call(activation, inst, operands[0]),
            (Imm::Values, _) => return Ok(Flow::Return(activation.list(func.list_operands(inst)))),
            (Imm::Cell, _) if inst.op == Op::StackStore => {
                _ = activation.cells.insert((inst.shape.lane, inst.imm), operands[0])
            }
            (Imm::Cell, _) => {
                let stored = activation.cells.get(&(inst.shape.lane, inst.imm));
                activation.values[value.index()] =
                    *stored.ok_or_else(|| Stop::Undefined("a cell was not written".into()))?;
            }
            (Imm::Trap, _) if inst.op == Op::TrapIf && first == 0 => {}
            (Imm::Trap, _) if inst.op == Op::CheckIndex && first < operands[1].bits() => {
                activation.values[value.index()] = operands[0];
            }
            (Imm::Trap, _) => return Err(Stop::Trap(inst.trap_code())),
            (_, Effect::Terminator) => {
                let position = match inst.op {
                    Op::Switch => {
                        let cases = func.cases(inst);
                        cases[(first as usize).min(cases.len() - 1)] as usize
                    }
                    Op::Branch if first == 0 => 1,
                    Op::Catch if !std::mem::take(&mut activation.has_caught) => 1,
                    _ => 0,
                };
                let edge = func.edges(activation.block).nth(position).expect("the verifier counts edges");
                return activation.follow(edge).map(|()| Flow::Continue);
            }
            (Imm::Access, _) if inst.op == Op::HeapPointer => {
                let index = (first + u64::from(inst.access().offset)).min(self.heap.len() as u64);
                activation.values[value.index()] = Datum::scalar(func.ty(value), self.heap_base + index);
            }
            (Imm::Access, _) => {
                let access = inst.access();
                let mut address = first.wrapping_add(access.offset.into());
                if access.region.is_indexed() {
                    address = first.saturating_add(access.offset.into());
                } else {
                    address = Datum::scalar(operands[0].ty(), address).bits();
                }
                let place = self.place(access.region, address, inst.shape.bytes())?;
                if inst.op.is_atomic() {
                    let old = atomics::apply(inst, address, place, [operands[1].bits(), operands[2].bits()])?;
                    activation.values[value.index()] = Datum::scalar(inst.shape.ty(), old);
                } else if info.effect == Effect::Reads {
                    activation.values[value.index()] = Datum::from_bytes(func.ty(value), place);
                } else {
                    place.copy_from_slice(&operands[1].bytes()[..inst.shape.bytes()]);
                }
            }
            _ if matches!(inst.op, Op::Fence | Op::Rarely | Op::Prefetch) => {}
            _ => {
                activation.values[value.index()] =
                    lanes::evaluate(func, value, &operands, self.choice).map_err(Stop::Trap)?
            }
        }
        activation.step += 1;
        Ok(Flow::Continue)
    }

    fn call(&mut self, activation: &mut Activation<'a>, call: &Inst, pointer: Datum) -> Result<Flow<'a>, Stop> {
        let func = activation.func;
        let args = activation.list(func.list_operands(call));
        if call.op == Op::CallNative {
            let native = self.native.ok_or_else(|| Stop::Undefined("a native call, which nothing serves".into()))?;
            let bits = native(pointer.bits(), &args.iter().map(Datum::bits).collect::<Vec<_>>());
            let results: Vec<_> = func.call_results(call).iter().map(|&v| Datum::scalar(func.ty(v), bits)).collect();
            return activation.finish_call(&results).map(|()| Flow::Continue);
        }
        let (code, context) = if call.operands().is_empty() {
            (func.callee(call).index.into(), activation.context)
        } else {
            let size = pointer.bytes().len();
            let mut field = |position: u32| {
                let address = pointer.bits().wrapping_add(u64::from(position) * size as u64);
                self.place(Region::Constant, address, size).map(|bytes| Datum::from_bytes(pointer.ty(), bytes).bits())
            };
            (field(RECORD_CODE)?, field(RECORD_CONTEXT)?)
        };
        if self.thrower == Some(code) {
            return Ok(Flow::Throw);
        }
        let callee = self.activation(code, context, &args)?;
        Ok(if call.op.info().effect == Effect::Terminator { Flow::TailCall(callee) } else { Flow::Call(callee) })
    }

    fn place(&mut self, region: Region, address: u64, len: usize) -> Result<&mut [u8], Stop> {
        fn within(bytes: &mut [u8], base: u64, address: u64, len: usize) -> Option<&mut [u8]> {
            bytes.get_mut(usize::try_from(address.checked_sub(base)?).ok()?..)?.get_mut(..len)
        }
        let place = match region {
            Region::Heap | Region::InBounds => within(self.heap, 0, address, len),
            Region::Memory => {
                within(self.flat, self.flat_base, address, len).or(within(self.heap, self.heap_base, address, len))
            }
            _ => within(self.flat, self.flat_base, address, len),
        };
        place.ok_or_else(|| match region.can_trap() {
            true => Stop::Trap(TrapCode::MemoryOutOfBounds),
            false => Stop::Undefined(format!("an access to {address:#x} in the region {}", region.name())),
        })
    }
}

impl Activation<'_> {
    fn current(&self) -> Value {
        self.func.body(self.block).get(self.step).copied().unwrap_or(self.func.terminator(self.block))
    }

    fn get(&self, value: Value) -> Datum {
        let (inst, ty) = (self.func.inst(value), self.func.ty(value));
        match inst.op {
            Op::Const | Op::BoolConst => Datum::scalar(ty, inst.imm),
            Op::VectorConst => Datum::from_bytes(ty, self.func.bytes(inst)),
            Op::Context => Datum::scalar(ty, self.context),
            _ => self.values[value.index()],
        }
    }

    fn list(&self, values: &[Value]) -> Vec<Datum> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    fn assign(&mut self, values: &[Value], data: &[Datum]) -> Result<(), Stop> {
        if !values.iter().map(|&value| self.func.ty(value)).eq(data.iter().map(Datum::ty)) {
            return Err(Stop::Undefined("a call's arguments or results do not fit the callee".into()));
        }
        values.iter().zip(data).for_each(|(value, &datum)| self.values[value.index()] = datum);
        Ok(())
    }

    fn follow(&mut self, edge: Edge) -> Result<(), Stop> {
        (self.block, self.step) = (self.func.edge_target(edge), 0);
        self.assign(self.func.params(self.block), &self.list(self.func.edge_args(edge)))
    }

    /// Goes on after the running call, if that is one which the block catches exceptions of.
    fn catch(&mut self) -> bool {
        let func = self.func;
        let is_last_call = |after: &[Value]| !after.iter().any(|&value| func.inst(value).is_call());
        self.has_caught = func.inst(func.terminator(self.block)).op == Op::Catch
            && func.body(self.block).get(self.step + 1..).is_some_and(is_last_call);
        if self.has_caught {
            for &result in func.call_results(func.inst(self.current())) {
                self.values[result.index()] = Datum::zero(func.ty(result));
            }
            self.step += 1;
        }
        self.has_caught
    }

    fn finish_call(&mut self, results: &[Datum]) -> Result<(), Stop> {
        let call = self.func.inst(self.current());
        self.step += 1;
        self.assign(self.func.call_results(call), results)
    }
}
