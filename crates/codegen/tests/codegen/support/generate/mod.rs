//! Random programs that end, and whose outcome is fully determined. Nothing in them is folded.
//!
//! Each program draws its own few operations and types, so that rare combinations turn up often in some of them.

mod control;
mod expressions;

use std::sync::LazyLock;

use fastrand::Rng;
use laneway_codegen::ir::{Builder, Function, Lane, Op, Type, Value, Width};

use super::forms::{Form, forms};
use super::values::pick;
use super::world::RECORDS;

/// How much a program holds at most.
#[derive(Clone, Copy)]
pub struct Size {
    pub functions: usize,
    pub statements: usize,
    /// Of branches and loops. Zero makes straight code.
    pub nesting: usize,
    /// The parameters of a function or block, and the results of a function.
    pub list: usize,
    /// The values that are kept until a function's end.
    pub pressure: usize,
}

impl Size {
    pub const EXPRESSION: Size = Size { functions: 1, statements: 2, nesting: 0, list: 3, pressure: 0 };
    pub const SMALL: Size = Size { functions: 2, statements: 8, nesting: 2, list: 4, pressure: 3 };
    pub const LARGE: Size = Size { functions: RECORDS - 2, statements: 50, nesting: 4, list: 24, pressure: 60 };
}

const DATA_TYPES: [Type; 5] = [Type::I32, Type::I64, Type::F32, Type::F64, Type::V128];

/// What wasm programs are mostly made of, and what folds and instruction selection look for.
const COMMON_OPS: &[Op] = {
    use Op::*;
    &[
        Add,
        Sub,
        Mul,
        And,
        Or,
        Xor,
        Not,
        Shl,
        UShr,
        SShr,
        ICmp,
        ICmp,
        FCmp,
        Select,
        BitSelect,
        MaskNot,
        MaskUExtend,
        MaskSExtend,
        MaskAny,
        MaskAll,
        SExtend,
        UExtend,
        Wrap,
        Bitcast,
        Splat,
        Extract,
        Insert,
        Shuffle,
    ]
};

const RELAXED_OPS: &[Op] =
    &[Op::Q15MulRelaxed, Op::DotRelaxed, Op::FMulAdd, Op::FNegMulAdd, Op::FloatToSRelaxed, Op::SwizzleRelaxed];

/// The forms of each operation whose result is determined, but for the payload of a NaN.
static FORMS: LazyLock<Vec<Vec<Form>>> = LazyLock::new(|| {
    let forms = forms(Width::V128);
    forms.chunk_by(|a, b| a.0.op == b.0.op).filter(|same| !RELAXED_OPS.contains(&same[0].0.op)).map(Vec::from).collect()
});

struct Signature {
    params: Vec<Type>,
    results: Vec<Type>,
}

struct Generator {
    rng: Rng,
    size: Size,
    builder: Builder,
    /// The forms that this program prefers, by operation.
    palette: Vec<&'static [Form]>,
    types: Vec<Type>,
    lane: Lane,
    signatures: Vec<Signature>,
    /// The position of the function being built. It calls only later ones.
    index: usize,
    /// Values that dominate the current place.
    pool: Vec<Value>,
    labels: Vec<control::Label>,
    statements_left: usize,
}

/// The first function is the one to run.
pub fn program(seed: u64, size: Size) -> Vec<Function> {
    let mut rng = Rng::with_seed(seed);
    let mut ops: Vec<Op> = (0..rng.usize(2..12)).map(|_| pick(&mut rng, COMMON_OPS)).collect();
    ops.extend((0..rng.usize(..6)).map(|_| FORMS[rng.usize(..FORMS.len())][0].0.op));
    let mut generator = Generator {
        size,
        builder: Builder::new(super::world::POINTER.ty()),
        palette: FORMS.iter().map(Vec::as_slice).filter(|forms| ops.contains(&forms[0].0.op)).collect(),
        types: (0..rng.usize(1..6)).map(|_| pick(&mut rng, &DATA_TYPES)).collect(),
        lane: pick(&mut rng, &Lane::ALL),
        signatures: Vec::new(),
        index: 0,
        pool: Vec::new(),
        labels: Vec::new(),
        statements_left: 0,
        rng,
    };
    let count = generator.rng.usize(1..=size.functions);
    // Tail calls need equal results.
    let shared = generator.type_list();
    for _ in 0..count {
        let results = if generator.one_in(3) { generator.type_list() } else { shared.clone() };
        let params = generator.type_list();
        generator.signatures.push(Signature { params, results });
    }
    (0..count).map(|index| generator.function(index)).collect()
}

impl Generator {
    fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    fn data_type(&mut self) -> Type {
        pick(&mut self.rng, &self.types)
    }

    fn type_list(&mut self) -> Vec<Type> {
        let most = if self.one_in(2) { self.size.list } else { 3 };
        (0..self.rng.usize(..=most)).map(|_| self.data_type()).collect()
    }

    fn function(&mut self, index: usize) -> Function {
        self.index = index;
        let Signature { params, results } = &self.signatures[index];
        let entry = self.builder.begin(params, results);
        self.pool = self.builder.func().params(entry).to_vec();
        let pressure = self.rng.usize(..=self.size.pressure);
        for _ in 0..pressure / 2 {
            let ty = self.data_type();
            self.define(ty, 1);
        }
        self.statements_left = self.rng.usize(1..=self.size.statements);
        while self.statements_left != 0 {
            self.statement(self.size.nesting);
        }
        self.publish(pressure);
        self.leave_function();
        self.builder.func().clone()
    }
}
