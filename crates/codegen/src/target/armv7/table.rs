//! The A32 instructions, as their bits with every operand field zero. Those that take a condition have "always".
//!
//! The names and layouts are those of the ARMv7-A Architecture Reference Manual, chapters A5 and A7.

pub(super) use super::thumb::{ADDW, SUBW, TBH};
use crate::target::arm::words;

// Data processing: Rd, Rn and a flexible operand.
words! {
    AND 0xe000_0000  EOR 0xe020_0000  SUB 0xe040_0000  RSB 0xe060_0000
    ADD 0xe080_0000  ADC 0xe0a0_0000  SBC 0xe0c0_0000  TST 0xe110_0000
    TEQ 0xe130_0000  CMP 0xe150_0000  CMN 0xe170_0000  ORR 0xe180_0000
    MOV 0xe1a0_0000  BIC 0xe1c0_0000  MVN 0xe1e0_0000  RSC 0xe0e0_0000
    SETS_FLAGS 0x0010_0000  IMMEDIATE 0x0200_0000
    LSL 0x00  LSR 0x20  ASR 0x40  ROR 0x60  BY_REGISTER 0x10
    MOVW 0xe300_0000  MOVT 0xe340_0000
}

// Multiplication and division: the result is in the Rn field, the factors in Rm and Rs, the addend in Rd.
words! {
    MUL 0xe000_0090  MLA 0xe020_0090  MLS 0xe060_0090  SMMUL 0xe750_f010
    UMULL 0xe080_0090  UMLAL 0xe0a0_0090  SMULL 0xe0c0_0090  SMLAL 0xe0e0_0090
    SDIV 0xe710_f010  UDIV 0xe730_f010
}

// Bits and bytes: Rd and Rm. An extension adds Rn, unless that is 15.
words! {
    CLZ 0xe16f_0f10  RBIT 0xe6ff_0f30  REV 0xe6bf_0f30
    UBFX 0xe7e0_0050  SBFX 0xe7a0_0050  BFI 0xe7c0_0010
    SXTAB 0xe6a0_0070  SXTAH 0xe6b0_0070  UXTAB 0xe6e0_0070  UXTAH 0xe6f0_0070
    SSAT 0xe6a0_0010  USAT 0xe6e0_0010  UQADD16 0xe660_0f10
}

// On each halfword or byte of Rn and Rm. A dual product has the fields of a multiplication.
words! {
    SADD16 0xe610_0f10  SSUB16 0xe610_0f70  SADD8 0xe610_0f90  SSUB8 0xe610_0ff0
    QADD16 0xe620_0f10  QSUB16 0xe620_0f70  QADD8 0xe620_0f90  QSUB8 0xe620_0ff0
    UQSUB16 0xe660_0f70  UQADD8 0xe660_0f90  UQSUB8 0xe660_0ff0  SMUAD 0xe700_f010  SMLAD 0xe700_0010
    USAD8 0xe780_f010  USADA8 0xe780_0010
    /// Takes the bytes of Rn where the last of the signed sums or differences above was not negative, else those of Rm.
    SEL 0xe680_0fb0
}

// Loads, with an offset that is added. Clearing `LOADS` makes a store.
words! {
    LDR 0xe590_0000  LDRB 0xe5d0_0000  LDRH 0xe1d0_00b0  LDRSB 0xe1d0_00d0  LDRSH 0xe1d0_00f0
    LOADS 0x0010_0000  ADDS_OFFSET 0x0080_0000  INDEXES_BEFORE 0x0100_0000
    PUSH 0xe92d_0000  POP 0xe8bd_0000  VLDR 0xed90_0a00
}

// Exclusive accesses through Rn. A load is to Rd; a store is from Rm, and says in Rd whether it failed.
words! {
    LDREXB 0xe1d0_0f9f  LDREXH 0xe1f0_0f9f  LDREX 0xe190_0f9f  LDREXD 0xe1b0_0f9f
    STREXB 0xe1c0_0f90  STREXH 0xe1e0_0f90  STREX 0xe180_0f90  STREXD 0xe1a0_0f90
    /// For the inner shareable domain.
    DMB 0xf57f_f05b
}

words! {
    B 0xea00_0000  BL 0xeb00_0000  BX 0xe12f_ff10  BLX 0xe12f_ff30  NOP 0xe320_f000  UDF 0xe7f0_00f0
    /// Sets the flags from Rm.
    MSR 0xe128_f000
}

// VFP on single precision, or with `F64` on double.
words! {
    F64 0x100
    VFP_MLA 0xee00_0a00  VFP_MLS 0xee00_0a40  VFP_MUL 0xee20_0a00  VFP_ADD 0xee30_0a00
    VFP_SUB 0xee30_0a40  VFP_DIV 0xee80_0a00  VFP_FMA 0xeea0_0a00  VFP_FMS 0xeea0_0a40
    VFP_MOV 0xeeb0_0a40  VFP_ABS 0xeeb0_0ac0  VFP_NEG 0xeeb1_0a40  VFP_SQRT 0xeeb1_0ac0
    VFP_CMP 0xeeb4_0a40  VFP_CMP_ZERO 0xeeb5_0a40  VMRS 0xeef1_fa10  VFP_MOV_IMMEDIATE 0xeeb0_0a00
    VFP_RESIZE 0xeeb7_0ac0  VFP_FROM_U32 0xeeb8_0a40  VFP_FROM_S32 0xeeb8_0ac0
    VFP_TO_U32 0xeebc_0ac0  VFP_TO_S32 0xeebd_0ac0
    VFP_RINTZ 0xeeb6_0ac0  VFP_RINTN 0xfeb9_0a40  VFP_RINTP 0xfeba_0a40  VFP_RINTM 0xfebb_0a40
}

// Between the register files. The core register is in Rd, and a second one in Rn.
words! {
    TO_SINGLE 0xee00_0a10  FROM_SINGLE 0xee10_0a10  TO_DOUBLE 0xec40_0b10  FROM_DOUBLE 0xec50_0b10
    TO_LANE 0xee00_0b10  FROM_LANE 0xee10_0b10  VDUP_CORE 0xeea0_0b10
    LANE_UNSIGNED 0x0080_0000  DUPLICATES_BYTES 0x0040_0000  DUPLICATES_HALFWORDS 0x20  DUPLICATES_TO_QUAD 0x0020_0000
}

// NEON on D registers, or with `Q` on Q registers. Three operands have the lane's size at bit 20.
words! {
    Q 0x40  UNSIGNED 0x0100_0000
    VADD 0xf200_0800  VSUB 0xf300_0800  VMUL 0xf200_0910  VMLA 0xf200_0900  VMLS 0xf300_0900
    VAND 0xf200_0110  VBIC 0xf210_0110  VORR 0xf220_0110  VORN 0xf230_0110  VEOR 0xf300_0110
    VBSL 0xf310_0110  VBIT 0xf320_0110  VBIF 0xf330_0110
    VQADD 0xf200_0010  VQSUB 0xf200_0210  VRHADD 0xf200_0100  VQRDMULH 0xf300_0b00
    VCGT 0xf200_0300  VCGE 0xf200_0310  VCEQ 0xf300_0810  VTST 0xf200_0810
    VMAX 0xf200_0600  VMIN 0xf200_0610  VABD 0xf200_0700  VSHL_BY_LANES 0xf200_0400  VPADD 0xf200_0b10
    VADD_F 0xf200_0d00  VSUB_F 0xf220_0d00  VMUL_F 0xf300_0d10  VMLA_F 0xf200_0d10  VMLS_F 0xf220_0d10
    VFMA 0xf200_0c10  VFMS 0xf220_0c10  VMAX_F 0xf200_0f00  VMIN_F 0xf220_0f00
    VMUL_LANE 0xf3a0_0940  VMLA_LANE 0xf3a0_0140  VMLS_LANE 0xf3a0_0540
    VCEQ_F 0xf200_0e00  VCGE_F 0xf300_0e00  VCGT_F 0xf320_0e00
}

// Widening: the size is that of the narrow lanes.
words! {
    VADDL 0xf280_0000  VADDW 0xf280_0100  VSUBL 0xf280_0200  VSUBW 0xf280_0300
    VABDL 0xf280_0700  VMLAL 0xf280_0800  VMLSL 0xf280_0a00  VMULL 0xf280_0c00
}

// Shifts by an immediate, which also tells the lane's size.
words! {
    VSHR 0xf280_0010  VSRA 0xf280_0110  VSRI 0xf380_0410  VSHL 0xf280_0510  VSLI 0xf380_0510  VSHLL 0xf280_0a10
    VSHRN 0xf280_0810  VQSHRUN 0xf380_0810  VQSHRN 0xf280_0910
    SHIFT_ROUNDS 0x200  NARROWING_ROUNDS 0x40
}

// One source, with the lane's size at bit 18.
words! {
    VREV64 0xf3b0_0000  VREV32 0xf3b0_0080  VREV16 0xf3b0_0100  VCNT 0xf3b0_0500  VMVN 0xf3b0_0580
    VPADDL 0xf3b0_0200  VPADAL 0xf3b0_0600  PAIRS_UNSIGNED 0x80
    VCGT_ZERO 0xf3b1_0000  VCGE_ZERO 0xf3b1_0080  VCEQ_ZERO 0xf3b1_0100  VCLE_ZERO 0xf3b1_0180  VCLT_ZERO 0xf3b1_0200
    COMPARES_FLOATS 0x400
    VABS 0xf3b1_0300  VNEG 0xf3b1_0380  VABS_F 0xf3b9_0700  VNEG_F 0xf3b9_0780
    VTRN 0xf3b2_0080  VUZP 0xf3b2_0100  VZIP 0xf3b2_0180
    VMOVN 0xf3b2_0200  VQMOVUN 0xf3b2_0240  VQMOVN_S 0xf3b2_0280  VQMOVN_U 0xf3b2_02c0
    VCVT_FROM_S32 0xf3bb_0600  VCVT_FROM_U32 0xf3bb_0680  VCVT_TO_S32 0xf3bb_0700  VCVT_TO_U32 0xf3bb_0780
    VRINTN 0xf3ba_0400  VRINTZ 0xf3ba_0580  VRINTM 0xf3ba_0680  VRINTP 0xf3ba_0780
}

words! {
    VPMAX 0xf200_0a00  VPMIN 0xf200_0a10  VPADD_F 0xf300_0d00  VADDHN 0xf280_0400  VSUBHN 0xf280_0600
    VEXT 0xf2b0_0000  VTBL 0xf3b0_0800  VTBX 0xf3b0_0840  VDUP_LANE 0xf3b0_0c00  NEON_IMMEDIATE 0xf280_0010
}

// NEON loads, which need no alignment and leave their address as it is. Clearing `NEON_LOADS` makes a store.
words! {
    VLD1_DOUBLE 0xf420_070f  VLD1_QUAD 0xf420_0a0f  VLD1_LANE 0xf4a0_000f  VLD1_EVERY_LANE 0xf4a0_0c2f
    VLD2 0xf420_030f  VLD3 0xf420_050f  VLD4 0xf420_010f
    NEON_LOADS 0x0020_0000
}

/// Whether only a CPU with NEON has this instruction.
pub(crate) fn is_neon(word: u32) -> bool {
    // A move between the files is VFP's only if it moves 32 bits to or from one lane.
    let moves_narrow_lanes = word & 0x0f00_0f10 == 0x0e00_0b10 && word & 0x00c0_0060 != 0;
    matches!(word >> 24, 0xf2..=0xf4) || moves_narrow_lanes
}
