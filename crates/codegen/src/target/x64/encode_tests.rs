//! Every line of the instruction table in every form, against iced-x86's decoder.

use iced_x86::{
    ConditionCode, CpuidFeature, Decoder, DecoderOptions, EncodingKind, Instruction, InstructionInfoFactory, Mnemonic,
    OpAccess, OpKind, Register,
};

use super::X64;
use super::encode::{Fields, Mem, Rm, encode, encode_short};
use super::features::Feature;
use super::table::{Files, Form, Immediate, Memory, Opcode, Row, Wide};
use crate::entity::Span;
use crate::link::Symbol;
use crate::machine::Branches;
use crate::machine::buffer::Buffer;
use crate::{CompiledFunction, Error, Target};

const CONSTANT: [u8; 32] = [0; 32];

/// In the order of their encodings.
const CONDITIONS: [ConditionCode; 16] = {
    use ConditionCode::*;
    [o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g]
};

fn features(target: &str) -> u64 {
    Target::parse(target).unwrap().features
}

fn assemble(features: u64, fields: Fields) -> Result<CompiledFunction, Error> {
    let mut buffer = Buffer::default();
    buffer.reset(CONSTANT.len());
    encode(&mut buffer, features, fields);
    buffer.finish::<X64>(&CONSTANT)
}

/// The one instruction that `bytes` are.
fn decode(bytes: &[u8]) -> Instruction {
    let inst = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
    assert!(!inst.is_invalid() && inst.len() == bytes.len(), "{bytes:02x?} is not one instruction, but {inst}");
    inst
}

#[derive(Debug, PartialEq)]
enum Operand {
    General(u8),
    Vector(u8),
    Memory(Mem),
    Symbol,
    /// Its low bits, as many as the operation has.
    Immediate(u64),
}

fn general_number(register: Register) -> Option<u8> {
    let is_high_byte = matches!(register, Register::AH | Register::CH | Register::DH | Register::BH);
    assert!(!is_high_byte);
    register.is_gpr().then(|| register.full_register().number() as u8)
}

fn low_bits(value: u64, bytes: u8) -> u64 {
    value & u64::MAX >> (64 - 8 * bytes.min(8))
}

fn decoded_operands(inst: &Instruction, immediate_bytes: u8) -> Vec<Operand> {
    let operand = |n| match inst.op_kind(n) {
        OpKind::Register => {
            let register = inst.op_register(n);
            general_number(register).map_or(Operand::Vector(register.number() as u8), Operand::General)
        }
        OpKind::Memory if inst.is_ip_rel_memory_operand() => Operand::Symbol,
        OpKind::Memory => Operand::Memory(Mem {
            base: general_number(inst.memory_base()),
            index: general_number(inst.memory_index()),
            scale: inst.memory_index_scale().ilog2() as u8,
            displacement: (inst.memory_displacement64() as i64).try_into().unwrap(),
        }),
        _ => Operand::Immediate(low_bits(inst.immediate(n), immediate_bytes)),
    };
    (0..inst.op_count()).map(operand).collect()
}

/// The operands in the order of the manuals.
fn expected_operands(fields: Fields, vex: bool, immediate_bytes: u8) -> Vec<Operand> {
    use Opcode::*;
    let row = fields.opcode.row();
    let file = |is_general| if is_general { Operand::General } else { Operand::Vector };
    let in_reg_file = file(matches!(row.files, Files::Gg | Files::Gx));
    let (reg, vvvv) = (in_reg_file(fields.reg), in_reg_file(fields.vvvv));
    let rm = match fields.rm {
        Rm::Reg(number) => file(matches!(row.files, Files::Gg | Files::Xg))(number),
        Rm::Mem(mem) => Operand::Memory(mem),
        Rm::Symbol(_) => Operand::Symbol,
    };
    let mut operands = match (row.form, fields.opcode) {
        (_, ShldCl | ShrdCl) => vec![rm, reg, Operand::General(1)],
        (_, Shlx | Sarx | Shrx | Bextr | Bzhi) => vec![reg, rm, vvvv],
        (_, RolCl | RorCl | ShlCl | ShrCl | SarCl) => vec![rm, Operand::General(1)],
        (Form::Out, _) | (_, Test | Bt) => vec![rm, reg],
        (Form::Blend, _) if vex => return vec![reg, vvvv, rm, Operand::Vector(fields.imm as u8 >> 4)],
        (Form::Binary | Form::Ternary, _) if vex => vec![reg, vvvv, rm],
        (Form::Modify, _) if vex => vec![vvvv, rm],
        (Form::Modify | Form::Single, _) => vec![rm],
        _ => vec![reg, rm],
    };
    if row.encoding.immediate != Immediate::None {
        operands.push(Operand::Immediate(low_bits(fields.imm as u64, immediate_bytes)));
    }
    operands
}

fn check(features: u64, fields: Fields, factory: &mut InstructionInfoFactory) {
    let (row, function) = (fields.opcode.row(), assemble(features, fields).unwrap());
    let (inst, vex) = (decode(&function.code), row.uses_vex(features));
    let case = std::fmt::from_fn(|f| write!(f, "{fields:?} gave {:02x?}, which is `{inst}`", function.code));

    let mnemonic = format!("{:?}", inst.mnemonic()).to_lowercase();
    let mut name = format!("{}{}", if vex && !row.encoding.vex_only { "v" } else { "" }, row.name);
    if row.encoding.takes_condition {
        name += &format!("{:?}", CONDITIONS[fields.imm as usize]);
    }
    assert_eq!(mnemonic, name, "{case}");
    assert_eq!(inst.encoding(), if vex { EncodingKind::VEX } else { EncodingKind::Legacy }, "{case}");

    let immediate_bytes = if row.encoding.immediate == Immediate::Byte { 1 } else { fields.size };
    assert_eq!(decoded_operands(&inst, immediate_bytes), expected_operands(fields, vex, immediate_bytes), "{case}");
    let is_wide_in_registers = fields.size == 32 && matches!(fields.rm, Rm::Reg(_));
    if row.encoding.wide == Wide::BySize && inst.op0_kind() == OpKind::Register || is_wide_in_registers {
        let widest = (0..inst.op_count()).map(|n| inst.op_register(n)).filter(|r| r.is_gpr() == (fields.size < 16));
        assert_eq!(widest.map(Register::size).max(), Some(fields.size.into()), "{case}");
    }

    // The allocator and the rules for folding loads trust the form and the width.
    let info = factory.info(&inst);
    let (reads, writes) = match info.op0_access() {
        OpAccess::Read => (true, false),
        OpAccess::Write => (false, true),
        _ => (true, true),
    };
    match row.form {
        Form::Unary if !matches!(fields.opcode, Opcode::Bsf | Opcode::Bsr) => assert!(writes && !reads, "{case}"),
        Form::Compare => assert!(!writes, "{case}"),
        Form::Single | Form::Unary => {}
        _ => assert!(writes, "{case}"),
    }
    if !matches!(fields.rm, Rm::Reg(_)) {
        assert_eq!(inst.memory_size().size(), row.memory_bytes(fields.size).into(), "{case}");
    }

    let mut decoder = Decoder::new(64, &function.code, DecoderOptions::NONE);
    let again = decoder.decode();
    let offsets = decoder.get_constant_offsets(&again);
    match fields.rm {
        Rm::Symbol(_) => {
            let reloc = function.relocs[0];
            assert_eq!(
                [reloc.offset, reloc.origin],
                [offsets.displacement_offset() as u32, inst.len() as u32],
                "{case}"
            );
        }
        Rm::Mem(Mem { base: Some(_), displacement: -128..=127, .. }) => {
            assert!(offsets.displacement_size() <= 1, "{case}")
        }
        _ => {}
    }
    if row.encoding.immediate == Immediate::SizedOrByte && i8::try_from(fields.imm).is_ok() {
        assert_eq!(offsets.immediate_size(), 1, "{case}");
    }
}

fn sizes(row: &Row, vex: bool) -> &'static [u8] {
    match (row.encoding.wide, row.files) {
        _ if row.encoding.has_narrow_forms => &[1, 2, 4, 8],
        (Wide::BySize, _) => &[4, 8],
        (_, Files::Gg) => &[8],
        _ if row.name == "movss" => &[8, 16],
        (_, Files::Xx) if vex && !matches!(row.memory, Memory::Bytes(_)) => &[16, 32],
        (_, Files::Xx) if matches!(row.memory, Memory::Bytes(_)) => &[8, 16],
        _ => &[16],
    }
}

fn immediates(row: &Row, size: u8) -> Vec<i32> {
    let sized = [0, 1, -1, 127, 128, -128, -129, 0x7fff, -0x8000, i32::MAX, i32::MIN];
    match row.encoding.immediate {
        _ if row.encoding.takes_condition => (0..16).collect(),
        _ if row.form == Form::Blend => vec![0x10, 0xe0],
        Immediate::None => vec![0],
        Immediate::Byte => vec![0, 7, 0xb1],
        _ => sized.into_iter().filter(|&imm| size >= 4 || matches!(imm >> (8 * size - 1), 0 | -1)).collect(),
    }
}

/// Every base and index, and each way of writing a displacement for the bases that are special.
fn addresses() -> Vec<Rm> {
    let mut mems = Vec::new();
    for base in (0..16).map(Some).chain([None]) {
        mems.push(Mem { base, ..Mem::default() });
        mems.push(Mem { base, index: Some([13, 1, 12][usize::from(base.unwrap_or(0)) % 3]), ..Mem::default() });
    }
    for index in (0..16).filter(|&index| index != 4) {
        mems.push(Mem { base: Some(15), index: Some(index), scale: index % 4, displacement: 300 });
    }
    for base in [Some(0), Some(4), Some(5), Some(12), Some(13), None] {
        for displacement in [1, 127, 128, -128, -129, i32::MAX, i32::MIN] {
            mems.push(Mem { base, displacement, ..Mem::default() });
            mems.push(Mem { base, index: Some(5), scale: 3, displacement });
        }
    }
    mems.into_iter().map(Rm::Mem).chain([Rm::Symbol(Symbol::Constant(Span::new(0, CONSTANT.len())))]).collect()
}

/// The register form of a scalar move merges two registers, so it is never emitted.
fn has_register_form(opcode: Opcode) -> bool {
    use Opcode::*;
    !matches!(opcode, Lea | Movbe | MovbeStore | Movss | MovssStore | Movsd | MovsdStore)
}

/// Whether the line serves a target with these features. The variable blends have lines of their own for VEX.
fn serves(row: &Row, features: u64) -> bool {
    features & row.feature.bit() != 0 && (row.form != Form::Blend || row.encoding.vex_only == row.uses_vex(features))
}

#[test]
fn every_line_decodes_to_what_it_says() {
    let (mut factory, addresses) = (InstructionInfoFactory::new(), addresses());
    for &opcode in Opcode::ALL {
        let row = opcode.row();
        let levels = ["x86-64-v2", "x86-64-v3"].map(features).into_iter().filter(|&features| serves(row, features));
        assert_ne!(levels.clone().count(), 0, "{opcode:?}");
        for (features, &size) in levels.flat_map(|f| sizes(row, row.uses_vex(f)).iter().map(move |size| (f, size))) {
            let registers = (0..16).filter(|_| has_register_form(opcode)).map(Rm::Reg);
            let has_memory_form = row.memory != Memory::No || opcode == Opcode::Lea;
            let places = registers.chain(addresses.iter().copied().filter(|_| has_memory_form));
            let immediates = immediates(row, size);
            for (n, rm) in places.enumerate() {
                // A register is tried with every other; an address with a low one and a high one.
                let regs =
                    if matches!(rm, Rm::Mem(_)) { vec![n as u8 % 8, 8 + n as u8 % 8] } else { (0..16).collect() };
                for reg in regs {
                    let (vvvv, imm) = ((reg + n as u8 / 2) % 16, immediates[(n + usize::from(reg)) % immediates.len()]);
                    check(features, Fields { opcode, size, reg, vvvv, rm, imm }, &mut factory);
                }
            }
        }
    }
}

fn feature_of(feature: CpuidFeature) -> Feature {
    use CpuidFeature::*;
    match feature {
        INTEL8086 | INTEL186 | INTEL386 | X64 | CMOV | SSE | SSE2 => Feature::Sse2,
        SSE3 => Feature::Sse3,
        SSSE3 => Feature::Ssse3,
        SSE4_1 => Feature::Sse41,
        SSE4_2 => Feature::Sse42,
        POPCNT => Feature::Popcnt,
        AVX => Feature::Avx,
        AVX2 => Feature::Avx2,
        FMA => Feature::Fma,
        BMI1 => Feature::Bmi1,
        BMI2 => Feature::Bmi2,
        LZCNT => Feature::Lzcnt,
        MOVBE => Feature::Movbe,
        other => panic!("no target has {other:?}"),
    }
}

fn plain_fields(opcode: Opcode, size: u8) -> Fields {
    let rm = if has_register_form(opcode) { Rm::Reg(1) } else { Rm::Mem(Mem::at(1, 0)) };
    Fields { opcode, size, reg: 2, vvvv: 3, rm, imm: 0 }
}

#[test]
fn a_line_names_the_feature_that_it_needs_and_is_refused_without_it() {
    for &opcode in Opcode::ALL {
        let row = opcode.row();
        let fields = plain_fields(opcode, sizes(row, false)[0]);
        let inst = decode(&assemble(row.feature.bit(), fields).unwrap().code);
        let needed: Vec<Feature> = inst.cpuid_features().iter().map(|&feature| feature_of(feature)).collect();
        assert_eq!(needed, [row.feature], "{opcode:?}");
        let refusal = assemble(!row.feature.bit(), fields).unwrap_err().to_string();
        assert!(refusal.contains(row.name) && refusal.contains(row.feature.name()), "{refusal}");
    }
}

#[test]
fn what_is_not_refused_runs_on_the_target() {
    for target in ["x86-64-v2", "x86-64-v2,+avx", "x86-64-v2,+bmi1", "x86-64-v3,-avx2", "x86-64-v3,-fma,-bmi2"] {
        let features = features(target);
        for &opcode in
            Opcode::ALL.iter().filter(|opcode| opcode.row().form != Form::Blend || serves(opcode.row(), features))
        {
            for &size in sizes(opcode.row(), true) {
                let Ok(function) = assemble(features, plain_fields(opcode, size)) else { continue };
                let inst = decode(&function.code);
                let runs = inst.cpuid_features().iter().all(|&feature| features & feature_of(feature).bit() != 0);
                assert!(runs, "`{inst}` for {target}");
            }
        }
    }
}

#[test]
fn branches_reach_their_targets() {
    for condition in (0..16).map(Some).chain([None]) {
        for distance in [-100_000, -127, -126, 0, 2, 129, 130, 100_000] {
            let (mut bytes, long) = (Vec::new(), !X64::is_near(distance));
            X64::write_branch(&mut bytes, condition, long, distance);
            let inst = decode(&bytes);
            assert_eq!(long, !(-126..=129).contains(&distance));
            assert_eq!(bytes.len() as u32, X64::branch_bytes(condition, long));
            assert_eq!(inst.near_branch_target() as i64, distance);
            assert_eq!(
                inst.condition_code(),
                condition.map_or(ConditionCode::None, |code| CONDITIONS[usize::from(code)])
            );
        }
    }
}

#[test]
fn padding_is_made_of_nops() {
    for len in 0..40 {
        let mut bytes = Vec::new();
        X64::write_padding(&mut bytes, len);
        assert_eq!(bytes.len(), len);
        assert!(Decoder::new(64, &bytes, DecoderOptions::NONE).iter().all(|inst| inst.mnemonic() == Mnemonic::Nop));
    }
}

#[test]
fn registers_in_the_opcode() {
    for reg in 0..16 {
        let forms = [
            (0x50, false, 0, Mnemonic::Push, 8),
            (0xb8, false, 4, Mnemonic::Mov, 4),
            (0xb8, true, 8, Mnemonic::Mov, 8),
        ];
        for (opcode, wide, immediate_bytes, mnemonic, size) in forms {
            let mut buffer = Buffer::default();
            encode_short(&mut buffer, opcode, wide, reg);
            buffer.bytes.extend(&CONSTANT[..immediate_bytes]);
            let inst = decode(&buffer.bytes);
            let register = inst.op0_register();
            assert_eq!((inst.mnemonic(), general_number(register), register.size()), (mnemonic, Some(reg), size));
        }
    }
}
