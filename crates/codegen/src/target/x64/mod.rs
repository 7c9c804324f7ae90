//! The x86-64 back end.

mod abi;
mod emit;
mod encode;
#[cfg(all(test, target_arch = "x86_64"))]
mod encode_tests;
pub(crate) mod features;
mod inst;
mod sandbox;
mod select;
mod shuffles;
mod table;

use std::ops::Range;

use self::inst::{Cond, Inst};
use super::{ArchInfo, VectorUnit};
use crate::Target;
use crate::abi::{Place, Places};
use crate::ir::{TrapCode, Type, Value, Width};
use crate::machine::Machine;
use crate::machine::calls::Call;
use crate::machine::code::{Kind, Operand, Role, VReg};
use crate::machine::emit::{Emitter, FrameLayout};
use crate::machine::registers::{Class, Limit, Reg, Registers};
use crate::machine::sandbox::{Effect, Facts};
use crate::machine::select::Selector;
use crate::machine::switch::JumpTable;
use crate::regalloc::Move;

pub(crate) static INFO: ArchInfo = ArchInfo {
    features: features::FEATURES,
    levels: features::LEVELS,
    options: features::OPTIONS,
    vector_unit: VectorUnit {
        feature: features::Feature::Sse2.bit(),
        for_vectorising: features::Feature::Sse42.bit(),
        has_exact_floats: true,
        widths: |target| (features::register_width(target), features::preferred_width(target)),
        no_widening: features::Feature::Prefer128.bit(),
        permuted_lanes: features::permuted_lanes,
        fused_multiply_add: features::Feature::Fma.bit(),
        half_precision: Some([features::Feature::F16c.bit(), features::Feature::Fp16.bit()]),
        relaxes_as_sse: true,
        has_narrowed_products: true,
        has_long_products: false,
        byte_products: features::Feature::Vnni.bit() | features::Feature::AvxVnni.bit(),
        field_counts: &[],
        field_bytes: &[],
        has_cheap_mask_bits: true,
        prefers_splat_to_insert: false,
    },
    pointer: Type::I64,
    expand: None,
    expand_vectors: None,
    has_displacement: |_, _, _| true,
    addresses_guarded_heap: true,
    prepare: |_| {},
    linking: crate::link::Linking::of_displacements(STUB),
    places: Places::X64,
    function_alignment: 16,
    padding: 0xcc,
    trap_at,
    shuffle_moves: shuffles::moves,
    back_end: crate::back_end::new::<X64>,
};

/// `ud1 eax, [rax + disp8]`, whose displacement is the trap's code.
const TRAP_PREFIX: [u8; 3] = [0x0f, 0xb9, 0x40];

fn trap_at(code: &[u8]) -> Option<TrapCode> {
    TrapCode::ALL.get(usize::from(*code.strip_prefix(&TRAP_PREFIX)?.first()?)).copied()
}

pub(crate) struct X64;

impl Machine for X64 {
    type Inst = Inst;
    type Peephole = emit::Flags;

    const ENTRY: Inst = Inst::Entry;
    const RETURN: Inst = Inst::Return;
    const CHECKED_INDEX: Role = Role::EarlyDef;
    const LOOP_ALIGNMENT: (u8, u8) = (32, 20);
    /// Such a loop is often so short that one more cache line to fetch from costs it a sixth of its speed.
    const WIDE_LOOP_ALIGNMENT: (u8, u8) = (64, 63);
    const WIDTH: Width = Width::V512;

    fn registers(target: Target) -> Registers {
        abi::registers(target)
    }

    #[inline]
    fn limit(inst: &Inst, target: Target) -> Limit {
        let lacks_evex =
            |opcode: table::Opcode| opcode.row().files != table::Files::Gg && opcode.row().encoding.evex.is_none();
        match *inst {
            _ if target.features & features::Feature::Avx512.bit() == 0 => Limit::None,
            Inst::Line { opcode, .. } if lacks_evex(opcode) => Limit::Low,
            Inst::TruncateSaturating { .. } => Limit::Low,
            _ => Limit::None,
        }
    }

    fn class_of(ty: Type) -> Class {
        abi::class_of(ty)
    }

    fn register_at(place: Place, is_result: bool) -> Reg {
        abi::register_at(place, is_result)
    }

    fn select(selector: &mut Selector<X64>, value: Value) -> VReg {
        selector.select_value(value)
    }

    fn select_condition(selector: &mut Selector<X64>, test: Value) -> u8 {
        selector.flags(test).0
    }

    fn select_range_test(selector: &mut Selector<X64>, index: Value, range: Range<u32>) -> Option<u8> {
        Some(selector.test_range(index, range).0)
    }

    fn select_search(selector: &mut Selector<X64>, index: Value) -> bool {
        let index = Operand::read(selector.get(index));
        selector.emit(Inst::Search, Kind::Plain, &[index]);
        true
    }

    fn select_jump(selector: &mut Selector<X64>, index: Value, table: JumpTable) {
        selector.jump_through(index, table);
    }

    fn call(call: Call) -> Inst {
        Inst::Call(call)
    }

    fn callee_register(_: Call) -> Option<Reg> {
        Some(abi::CALLEE)
    }

    fn trap(condition: Option<u8>, code: TrapCode) -> Inst {
        condition.map_or(Inst::Trap(code), |condition| Inst::TrapIf(Cond(condition), code))
    }

    fn check_index(length: Option<u32>, code: TrapCode) -> Inst {
        Inst::CheckIndex(length, code)
    }

    fn overflow_area(selector: &mut Selector<X64>) -> VReg {
        selector.load_overflow_area()
    }

    fn load(selector: &mut Selector<X64>, ty: Type, base: VReg, offset: u32) -> VReg {
        selector.load_at(ty, base, offset)
    }

    fn store(selector: &mut Selector<X64>, ty: Type, value: VReg, base: VReg, offset: u32) {
        selector.store_at(ty, value, base, offset);
    }

    fn effect(inst: &Inst, operands: &[Operand], facts: &Facts) -> Effect {
        sandbox::effect(inst, operands, facts)
    }

    fn reads_flags(inst: &Inst) -> bool {
        use table::Opcode::*;
        matches!(
            inst,
            Inst::Line { opcode: Cmov | Adc | AdcImm | Sbb | SbbImm, .. }
                | Inst::SetBool(_)
                | Inst::MoveIf(_)
                | Inst::TrapIf(..)
        )
    }

    fn emit(emitter: &mut Emitter<X64>, inst: &Inst, operands: &[Operand]) {
        emitter.emit_inst(inst, operands);
    }

    fn emit_slow_path(emitter: &mut Emitter<X64>, inst: &Inst, operands: &[Operand]) {
        emitter.emit_slow(inst, operands);
    }

    fn emit_move(emitter: &mut Emitter<X64>, step: Move, keep_flags: bool) {
        emitter.emit_copy(step, keep_flags);
    }

    fn emit_trap(emitter: &mut Emitter<X64>, code: TrapCode) {
        emitter.emit_trap(code);
    }

    fn frame_depth(frame: &FrameLayout) -> u32 {
        emit::frame_depth(frame)
    }

    fn emit_prologue(emitter: &mut Emitter<X64>) {
        emitter.emit_prologue();
    }
}

/// `lea r11, [rip - 7]`, `jmp [r11 + 16]`, `int3`.
const STUB: [u8; 12] = [0x4c, 0x8d, 0x1d, 0xf9, 0xff, 0xff, 0xff, 0x41, 0xff, 0x63, 0x10, 0xcc];
