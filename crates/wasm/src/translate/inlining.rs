//! Which calls to inline. Producers have done the rest, so what is left are the small functions of other libraries,
//! such as `roundf` and `expf`.

use super::Translator;
use super::outline::BODY;
use laneway_codegen::ir::Inlinable;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The longest callee's body, in bytes, for a call outside loops and for one in a loop.
const MAX_BYTES: [usize; 2] = [48, 512];
/// A function may grow by so many instructions, and by one more for every so many of its bytes.
const FREE_INSTRUCTIONS: usize = 600;
const BYTES_PER_INSTRUCTION: usize = 8;
/// How many callees may lie within each other.
const MAX_DEPTH: u32 = 2;
/// The hundredths of a callee's instructions that must be copied, for the call of the rest to be taken for rare.
const MIN_SHARE: usize = 60;

static IS_FORCED: AtomicBool = AtomicBool::new(false);

/// For the fuzzer: from now on, whatever can be inlined is, whether that pays or not.
pub fn force_inlining() {
    IS_FORCED.store(true, Relaxed);
}

#[derive(Default)]
pub(super) struct Inlining<'a> {
    /// How many callers the function in hand is to lie within.
    depth: u32,
    /// The instructions that the function in hand may still gain.
    room: usize,
    callees: FxHashMap<u32, Option<Arc<Inlinable>>>,
    translator: Option<Box<Translator<'a>>>,
}

impl Inlining<'_> {
    pub fn begin(&mut self, body_bytes: usize) {
        self.room = FREE_INSTRUCTIONS + body_bytes / BYTES_PER_INSTRUCTION;
    }
}

impl Translator<'_> {
    /// Makes a call of the function with `body`, in part or whole without `call`.
    pub(super) fn inline_or(&mut self, body: u32, call: impl FnOnce(&mut Self)) {
        let Some(callee) = self.inlinable(body) else { return call(self) };
        self.inlining.room -= callee.instructions();
        let ty = self.module.info.function_type(self.module.info.imported_functions() + body);
        let (first_argument, after) = (self.stack.len() - ty.params().len(), self.builder.create_block());
        self.ir_types(ty.results()).into_iter().for_each(|ty| _ = self.builder.add_param(after, ty));
        let rest = self.builder.inline(&callee, &self.stack[first_argument..], after);
        if let Some(rest) = rest {
            self.builder.switch_to(rest);
            self.builder.mark_rare();
            call(self);
            self.builder.jump(after, &self.stack[first_argument..]);
        }
        self.builder.switch_to(after);
        self.stack.truncate(first_argument);
        self.stack.extend_from_slice(self.builder.func().params(after));
    }

    fn inlinable(&mut self, body: u32) -> Option<Arc<Inlinable>> {
        let (depth, info) = (self.inlining.depth, &self.module.info);
        let is_in_loop = depth > 0 || self.locals.outline[self.here().scope].innermost_loop != BODY;
        let (max_bytes, min_share) =
            if IS_FORCED.load(Relaxed) { (usize::MAX, 0) } else { (MAX_BYTES[usize::from(is_in_loop)], MIN_SHARE) };
        // To count fuel is to write it.
        if depth == MAX_DEPTH || self.counts_fuel() || info.bodies[body as usize].len() > max_bytes {
            return None;
        }
        let Inlining { room, callees, translator, .. } = &mut self.inlining;
        let translate = || {
            let translator = translator.get_or_insert_with(|| {
                let inlining = Inlining { depth: depth + 1, ..Inlining::default() };
                Box::new(Translator {
                    inlining,
                    ..Translator::new(self.module, self.layout).with_guarantees(self.guarantees)
                })
            });
            let sure_bytes = info.memories.first().map_or(0, |ty| ty.minimum().saturating_mul(ty.page_size()));
            Inlinable::new(translator.translate(body as usize), sure_bytes, min_share).map(Arc::new)
        };
        callees.entry(body).or_insert_with(translate).clone().filter(|callee| callee.instructions() <= *room)
    }
}
