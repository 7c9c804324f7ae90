//! The new numbers of a function's own locals.

use wasm_encoder::ValType;
use wasmparser::ValType::V128;

use crate::VALIDATED;
use crate::interface::{Interface, scalar_type};
use crate::survey::{Body, Module};

#[derive(Clone, Copy)]
pub(super) enum Local {
    Scalar(u32),
    /// Its number among the vectors. It has no local of its own.
    Vector(u32),
}

#[derive(Default)]
pub(crate) struct LocalMap {
    locals: Vec<Local>,
    /// The local with the low half of each vector parameter.
    pub(super) vector_params: Vec<u32>,
    pub(super) vectors: u32,
    /// The groups of locals that are still declared.
    pub declared: Vec<(u32, ValType)>,
    /// The number of those and the parameters.
    pub count: u32,
}

impl LocalMap {
    pub fn read(&mut self, module: &Module, interface: &Interface, body: &Body) {
        self.locals.clear();
        self.vector_params.clear();
        self.declared.clear();
        (self.vectors, self.count) = (0, 0);
        let ty = module.functions[body.function as usize];
        for &param in module.func_type(ty).params() {
            self.add(1, param);
            if param == V128 {
                self.vector_params.push(self.count);
                self.count += 2;
            }
        }
        self.count += interface.padding[ty as usize] as u32;
        for group in body.code.get_locals_reader().expect(VALIDATED) {
            let (count, ty) = group.expect(VALIDATED);
            self.add(count, ty);
            self.declared.extend((ty != V128).then(|| (count, scalar_type(ty))));
        }
    }

    fn add(&mut self, count: u32, ty: wasmparser::ValType) {
        let next = if ty == V128 { &mut self.vectors } else { &mut self.count };
        self.locals.extend((*next..*next + count).map(if ty == V128 { Local::Vector } else { Local::Scalar }));
        *next += count;
    }

    pub(super) fn get(&self, index: u32) -> Local {
        self.locals[index as usize]
    }

    /// The local that takes over the name of an old one.
    pub fn named(&self, index: u32) -> Option<u32> {
        match *self.locals.get(index as usize)? {
            Local::Scalar(index) => Some(index),
            Local::Vector(index) => self.vector_params.get(index as usize).copied(),
        }
    }
}
