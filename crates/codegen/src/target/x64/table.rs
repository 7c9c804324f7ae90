//! The x86-64 instructions that we emit, one line each. Encoding, the allocator's constraints and the rules for
//! folding a load all follow from the line; so does the VEX form of an SSE instruction.
//!
//! An encoding is written as in the manuals: prefix, escape and opcode bytes in hex, then any of
//!
//! | | |
//! |---|---|
//! | `/0` to `/7` | the digit in the `reg` field |
//! | `ib` | an 8-bit immediate |
//! | `iz` | an immediate of the operand's size, at most 32 bits |
//! | `is` | as `iz`, with a sign-extended 8-bit form at the opcode plus 2 |
//! | `w`, `W` | `REX.W` for 64-bit operands; `REX.W` always |
//! | `b` | 8-bit operands use the opcode minus 1, 16-bit operands a prefix |
//! | `cc` | a condition is added to the opcode |
//! | `VEX` | there is no legacy form |
//! | `C` | the two sources commute |

use super::features::Feature;

/// Which operands an instruction has, and which fields they go in. The operand in `rm` is always listed last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// `reg = op(rm)`.
    Unary,
    /// `reg = op(vvvv, rm)`. Without VEX, the first source is tied to the result.
    Binary,
    /// `reg = op(reg, vvvv, rm)`.
    Ternary,
    /// `reg = mask ? rm : vvvv`. Without VEX, the mask is in `xmm0` and the first source is tied to the result.
    Blend,
    /// Sets the flags from `reg` and `rm`.
    Compare,
    /// Writes `reg`, or what is computed from it, to `rm`. With a tied result, `rm = op(rm, reg)`.
    Out,
    /// `rm = op(rm)`. With VEX, the result goes to `vvvv`.
    Modify,
    /// Has only `rm`, and defines no register that it names.
    Single,
}

/// The register files of the `reg` and `rm` fields: `G` for general, `X` for vector registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Files {
    Gg,
    Xx,
    Gx,
    Xg,
}

/// How many bytes the memory form of `rm` reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Memory {
    No,
    /// The size of the operands.
    Size,
    /// The vector, or one part in so many of it. Without VEX, a whole vector must be aligned.
    Part(u8),
    /// The whole vector, at any address.
    Unaligned,
    Bytes(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Immediate {
    None,
    Byte,
    Sized,
    SizedOrByte,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wide {
    Never,
    BySize,
    Always,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Encoding {
    /// 0 for none, then 66, F3 and F2: the `pp` field of VEX.
    pub prefix: u8,
    /// 0 for none, then 0F, 0F 38 and 0F 3A: the `mmmmm` field of VEX.
    pub map: u8,
    pub opcode: u8,
    pub digit: Option<u8>,
    pub immediate: Immediate,
    pub wide: Wide,
    pub has_narrow_forms: bool,
    pub takes_condition: bool,
    pub vex_only: bool,
    pub commutes: bool,
}

impl Encoding {
    const fn parse(text: &str) -> Encoding {
        let mut encoding = Encoding {
            prefix: 0,
            map: 0,
            opcode: 0,
            digit: None,
            immediate: Immediate::None,
            wide: Wide::Never,
            has_narrow_forms: false,
            takes_condition: false,
            vex_only: false,
            commutes: false,
        };
        let (mut rest, mut last_byte) = (text.as_bytes(), None);
        while !rest.is_empty() {
            let mut len = 0;
            while len < rest.len() && rest[len] != b' ' {
                len += 1;
            }
            let (word, tail) = rest.split_at(len);
            rest = if let [_, tail @ ..] = tail { tail } else { tail };
            match word {
                [b'/', digit] => encoding.digit = Some(*digit - b'0'),
                b"ib" => encoding.immediate = Immediate::Byte,
                b"iz" => encoding.immediate = Immediate::Sized,
                b"is" => encoding.immediate = Immediate::SizedOrByte,
                b"w" => encoding.wide = Wide::BySize,
                b"W" => encoding.wide = Wide::Always,
                b"b" => encoding.has_narrow_forms = true,
                b"cc" => encoding.takes_condition = true,
                b"VEX" => encoding.vex_only = true,
                b"C" => encoding.commutes = true,
                _ => {
                    // Only the last byte is the opcode.
                    match last_byte {
                        None => {}
                        Some(0x66) => encoding.prefix = 1,
                        Some(0xf3) => encoding.prefix = 2,
                        Some(0xf2) => encoding.prefix = 3,
                        Some(0x0f) => encoding.map = 1,
                        Some(0x38) => encoding.map = 2,
                        Some(0x3a) => encoding.map = 3,
                        Some(_) => panic!("not a prefix or an escape"),
                    }
                    let Ok(word) = str::from_utf8(word) else { panic!("not a word of an encoding") };
                    let Ok(byte) = u8::from_str_radix(word, 16) else { panic!("not a word of an encoding") };
                    (encoding.opcode, last_byte) = (byte, Some(byte));
                }
            }
        }
        encoding
    }
}

/// One line of the table.
#[derive(Debug)]
pub(super) struct Row {
    /// The mnemonic of the legacy form, or of the only form.
    pub name: &'static str,
    pub form: Form,
    pub files: Files,
    pub encoding: Encoding,
    pub feature: Feature,
    pub memory: Memory,
}

impl Row {
    /// Whether the VEX form is the one to use. Mixing legacy and VEX vector code is slow, so AVX decides for all.
    #[inline]
    pub fn uses_vex(&self, features: u64) -> bool {
        self.encoding.vex_only || self.files != Files::Gg && features & Feature::Avx.bit() != 0
    }

    /// The bytes of the memory form for operands of `size` bytes. Zero if there is none.
    #[inline]
    pub fn memory_bytes(&self, size: u8) -> u8 {
        match self.memory {
            Memory::No => 0,
            Memory::Size => size,
            Memory::Part(parts) => size.max(16) / parts,
            Memory::Unaligned => size.max(16),
            Memory::Bytes(bytes) => bytes,
        }
    }

    #[inline]
    pub fn needs_alignment(&self, features: u64) -> bool {
        self.memory == Memory::Part(1) && !self.uses_vex(features)
    }
}

macro_rules! instructions {
    ($($op:ident $name:literal $form:ident $files:ident $encoding:literal $feature:ident $memory:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Opcode { $($op),* }

        impl Opcode {
            pub(super) const ALL: &[Opcode] = &[$(Opcode::$op),*];
        }

        static TABLE: [Row; Opcode::ALL.len()] = [$(Row {
            name: $name,
            form: Form::$form,
            files: Files::$files,
            encoding: Encoding::parse($encoding),
            feature: Feature::$feature,
            memory: $memory,
        }),*];
    };
}

impl Opcode {
    #[inline]
    pub(super) fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }
}

use Memory::{Bytes, No, Part, Size, Unaligned};
const FULL: Memory = Part(1);

instructions! {
    Mov          "mov"          Unary   Gg "8B w"                Sse2   Size;
    MovStore     "mov"          Out     Gg "89 w b"              Sse2   Size;
    MovImm       "mov"          Single  Gg "C7 /0 iz w b"        Sse2   Size;
    Movzx8       "movzx"        Unary   Gg "0F B6 w"             Sse2   Bytes(1);
    Movzx16      "movzx"        Unary   Gg "0F B7 w"             Sse2   Bytes(2);
    Movsx8       "movsx"        Unary   Gg "0F BE w"             Sse2   Bytes(1);
    Movsx16      "movsx"        Unary   Gg "0F BF w"             Sse2   Bytes(2);
    Movsx32      "movsxd"       Unary   Gg "63 W"                Sse2   Bytes(4);
    Lea          "lea"          Unary   Gg "8D w"                Sse2   No;
    Add          "add"          Binary  Gg "03 w C"              Sse2   Size;
    Or           "or"           Binary  Gg "0B w C"              Sse2   Size;
    And          "and"          Binary  Gg "23 w C"              Sse2   Size;
    Sub          "sub"          Binary  Gg "2B w"                Sse2   Size;
    Xor          "xor"          Binary  Gg "33 w C"              Sse2   Size;
    Adc          "adc"          Binary  Gg "13 w C"              Sse2   Size;
    Sbb          "sbb"          Binary  Gg "1B w"                Sse2   Size;
    AdcImm       "adc"          Modify  Gg "81 /2 is w b"        Sse2   Size;
    SbbImm       "sbb"          Modify  Gg "81 /3 is w b"        Sse2   Size;
    AddTo        "add"          Out     Gg "01 w b"              Sse2   Size;
    OrTo         "or"           Out     Gg "09 w b"              Sse2   Size;
    AndTo        "and"          Out     Gg "21 w b"              Sse2   Size;
    SubFrom      "sub"          Out     Gg "29 w b"              Sse2   Size;
    XorTo        "xor"          Out     Gg "31 w b"              Sse2   Size;
    AddImm       "add"          Modify  Gg "81 /0 is w b"        Sse2   Size;
    OrImm        "or"           Modify  Gg "81 /1 is w b"        Sse2   Size;
    AndImm       "and"          Modify  Gg "81 /4 is w b"        Sse2   Size;
    SubImm       "sub"          Modify  Gg "81 /5 is w b"        Sse2   Size;
    XorImm       "xor"          Modify  Gg "81 /6 is w b"        Sse2   Size;
    Cmp          "cmp"          Compare Gg "3B w b"              Sse2   Size;
    CmpImm       "cmp"          Single  Gg "81 /7 is w b"        Sse2   Size;
    Test         "test"         Compare Gg "85 w b"              Sse2   Size;
    TestImm      "test"         Single  Gg "F7 /0 iz w b"        Sse2   Size;
    Bt           "bt"           Compare Gg "0F A3 w"             Sse2   No;
    BtImm        "bt"           Single  Gg "0F BA /4 ib w"       Sse2   Size;
    Bts          "bts"          Out     Gg "0F AB w"             Sse2   No;
    Btr          "btr"          Out     Gg "0F B3 w"             Sse2   No;
    Btc          "btc"          Out     Gg "0F BB w"             Sse2   No;
    BtcImm       "btc"          Modify  Gg "0F BA /7 ib w"       Sse2   Size;
    Not          "not"          Modify  Gg "F7 /2 w"             Sse2   Size;
    Neg          "neg"          Modify  Gg "F7 /3 w"             Sse2   Size;
    Imul         "imul"         Binary  Gg "0F AF w C"           Sse2   Size;
    ImulImm      "imul"         Unary   Gg "69 is w"             Sse2   Size;
    MulWide      "mul"          Single  Gg "F7 /4 w"             Sse2   Size;
    ImulWide     "imul"         Single  Gg "F7 /5 w"             Sse2   Size;
    Div          "div"          Single  Gg "F7 /6 w"             Sse2   Size;
    Idiv         "idiv"         Single  Gg "F7 /7 w"             Sse2   Size;
    RolImm       "rol"          Modify  Gg "C1 /0 ib w"          Sse2   Size;
    ShlImm       "shl"          Modify  Gg "C1 /4 ib w"          Sse2   Size;
    ShrImm       "shr"          Modify  Gg "C1 /5 ib w"          Sse2   Size;
    SarImm       "sar"          Modify  Gg "C1 /7 ib w"          Sse2   Size;
    RolCl        "rol"          Modify  Gg "D3 /0 w"             Sse2   Size;
    RorCl        "ror"          Modify  Gg "D3 /1 w"             Sse2   Size;
    ShlCl        "shl"          Modify  Gg "D3 /4 w"             Sse2   Size;
    ShrCl        "shr"          Modify  Gg "D3 /5 w"             Sse2   Size;
    SarCl        "sar"          Modify  Gg "D3 /7 w"             Sse2   Size;
    ShldImm      "shld"         Out     Gg "0F A4 ib w"          Sse2   No;
    ShldCl       "shld"         Out     Gg "0F A5 w"             Sse2   No;
    ShrdCl       "shrd"         Out     Gg "0F AD w"             Sse2   No;
    Cmov         "cmov"         Binary  Gg "0F 40 cc w C"        Sse2   Size;
    Set          "set"          Single  Gg "0F 90 /0 cc"         Sse2   Bytes(1);
    Bsf          "bsf"          Unary   Gg "0F BC w"             Sse2   Size;
    Bsr          "bsr"          Unary   Gg "0F BD w"             Sse2   Size;
    CallTo       "call"         Single  Gg "FF /2"               Sse2   Bytes(8);
    JmpTo        "jmp"          Single  Gg "FF /4"               Sse2   Bytes(8);
    Popcnt       "popcnt"       Unary   Gg "F3 0F B8 w"          Popcnt Size;
    Lzcnt        "lzcnt"        Unary   Gg "F3 0F BD w"          Lzcnt  Size;
    Tzcnt        "tzcnt"        Unary   Gg "F3 0F BC w"          Bmi1   Size;
    Andn         "andn"         Binary  Gg "0F 38 F2 w VEX"      Bmi1   Size;
    Blsr         "blsr"         Modify  Gg "0F 38 F3 /1 w VEX"   Bmi1   Size;
    Blsi         "blsi"         Modify  Gg "0F 38 F3 /3 w VEX"   Bmi1   Size;
    Blsmsk       "blsmsk"       Modify  Gg "0F 38 F3 /2 w VEX"   Bmi1   Size;
    Bextr        "bextr"        Binary  Gg "0F 38 F7 w VEX"      Bmi1   Size;
    Bzhi         "bzhi"         Binary  Gg "0F 38 F5 w VEX"      Bmi2   Size;
    Mulx         "mulx"         Binary  Gg "F2 0F 38 F6 w VEX"   Bmi2   Size;
    Movbe        "movbe"        Unary   Gg "0F 38 F0 w"          Movbe  Size;
    MovbeStore   "movbe"        Out     Gg "0F 38 F1 w"          Movbe  Size;
    Shlx         "shlx"         Binary  Gg "66 0F 38 F7 w VEX"   Bmi2   Size;
    Sarx         "sarx"         Binary  Gg "F3 0F 38 F7 w VEX"   Bmi2   Size;
    Shrx         "shrx"         Binary  Gg "F2 0F 38 F7 w VEX"   Bmi2   Size;
    Rorx         "rorx"         Unary   Gg "F2 0F 3A F0 ib w VEX" Bmi2  Size;

    Movaps       "movaps"       Unary   Xx "0F 28"               Sse2   No;
    Movups       "movups"       Unary   Xx "0F 10"               Sse2   Unaligned;
    MovupsStore  "movups"       Out     Xx "0F 11"               Sse2   Unaligned;
    Movss        "movss"        Unary   Xx "F3 0F 10"            Sse2   Bytes(4);
    MovssMerge   "movss"        Binary  Xx "F3 0F 10"            Sse2   No;
    MovssStore   "movss"        Out     Xx "F3 0F 11"            Sse2   Bytes(4);
    Movsd        "movsd"        Unary   Xx "F2 0F 10"            Sse2   Bytes(8);
    MovsdStore   "movsd"        Out     Xx "F2 0F 11"            Sse2   Bytes(8);
    Movd         "movd"         Unary   Xg "66 0F 6E"            Sse2   Bytes(4);
    Movq         "movq"         Unary   Xg "66 0F 6E W"          Sse2   Bytes(8);
    MovdOut      "movd"         Out     Xg "66 0F 7E"            Sse2   Bytes(4);
    MovqOut      "movq"         Out     Xg "66 0F 7E W"          Sse2   Bytes(8);
    Movddup      "movddup"      Unary   Xx "F2 0F 12"            Sse3   Bytes(8);
    Movmskps     "movmskps"     Unary   Gx "0F 50"               Sse2   No;
    Movmskpd     "movmskpd"     Unary   Gx "66 0F 50"            Sse2   No;
    Pmovmskb     "pmovmskb"     Unary   Gx "66 0F D7"            Sse2   No;
    Pinsrb       "pinsrb"       Binary  Xg "66 0F 3A 20 ib"      Sse41  Bytes(1);
    Pinsrw       "pinsrw"       Binary  Xg "66 0F C4 ib"         Sse2   Bytes(2);
    Pinsrd       "pinsrd"       Binary  Xg "66 0F 3A 22 ib"      Sse41  Bytes(4);
    Pinsrq       "pinsrq"       Binary  Xg "66 0F 3A 22 ib W"    Sse41  Bytes(8);
    Pextrb       "pextrb"       Out     Xg "66 0F 3A 14 ib"      Sse41  Bytes(1);
    Pextrw       "pextrw"       Out     Xg "66 0F 3A 15 ib"      Sse41  Bytes(2);
    Pextrd       "pextrd"       Out     Xg "66 0F 3A 16 ib"      Sse41  Bytes(4);
    Pextrq       "pextrq"       Out     Xg "66 0F 3A 16 ib W"    Sse41  Bytes(8);
    Insertps     "insertps"     Binary  Xx "66 0F 3A 21 ib"      Sse41  Bytes(4);
    Pbroadcastb  "vpbroadcastb" Unary   Xx "66 0F 38 78 VEX"     Avx2   Bytes(1);
    Pbroadcastw  "vpbroadcastw" Unary   Xx "66 0F 38 79 VEX"     Avx2   Bytes(2);
    Broadcastss  "vbroadcastss" Unary   Xx "66 0F 38 18 VEX"     Avx2   Bytes(4);

    Addss        "addss"        Binary  Xx "F3 0F 58 C"          Sse2   Bytes(4);
    Addsd        "addsd"        Binary  Xx "F2 0F 58 C"          Sse2   Bytes(8);
    Addps        "addps"        Binary  Xx "0F 58 C"             Sse2   FULL;
    Addpd        "addpd"        Binary  Xx "66 0F 58 C"          Sse2   FULL;
    Subss        "subss"        Binary  Xx "F3 0F 5C"            Sse2   Bytes(4);
    Subsd        "subsd"        Binary  Xx "F2 0F 5C"            Sse2   Bytes(8);
    Subps        "subps"        Binary  Xx "0F 5C"               Sse2   FULL;
    Subpd        "subpd"        Binary  Xx "66 0F 5C"            Sse2   FULL;
    Addsubps     "addsubps"     Binary  Xx "F2 0F D0"            Sse3   FULL;
    Addsubpd     "addsubpd"     Binary  Xx "66 0F D0"            Sse3   FULL;
    Mulss        "mulss"        Binary  Xx "F3 0F 59 C"          Sse2   Bytes(4);
    Mulsd        "mulsd"        Binary  Xx "F2 0F 59 C"          Sse2   Bytes(8);
    Mulps        "mulps"        Binary  Xx "0F 59 C"             Sse2   FULL;
    Mulpd        "mulpd"        Binary  Xx "66 0F 59 C"          Sse2   FULL;
    Divss        "divss"        Binary  Xx "F3 0F 5E"            Sse2   Bytes(4);
    Divsd        "divsd"        Binary  Xx "F2 0F 5E"            Sse2   Bytes(8);
    Divps        "divps"        Binary  Xx "0F 5E"               Sse2   FULL;
    Divpd        "divpd"        Binary  Xx "66 0F 5E"            Sse2   FULL;
    Minss        "minss"        Binary  Xx "F3 0F 5D"            Sse2   Bytes(4);
    Minsd        "minsd"        Binary  Xx "F2 0F 5D"            Sse2   Bytes(8);
    Minps        "minps"        Binary  Xx "0F 5D"               Sse2   FULL;
    Minpd        "minpd"        Binary  Xx "66 0F 5D"            Sse2   FULL;
    Maxss        "maxss"        Binary  Xx "F3 0F 5F"            Sse2   Bytes(4);
    Maxsd        "maxsd"        Binary  Xx "F2 0F 5F"            Sse2   Bytes(8);
    Maxps        "maxps"        Binary  Xx "0F 5F"               Sse2   FULL;
    Maxpd        "maxpd"        Binary  Xx "66 0F 5F"            Sse2   FULL;
    Cmpss        "cmpss"        Binary  Xx "F3 0F C2 ib"         Sse2   Bytes(4);
    Cmpsd        "cmpsd"        Binary  Xx "F2 0F C2 ib"         Sse2   Bytes(8);
    Cmpps        "cmpps"        Binary  Xx "0F C2 ib"            Sse2   FULL;
    Cmppd        "cmppd"        Binary  Xx "66 0F C2 ib"         Sse2   FULL;
    Sqrtss       "sqrtss"       Binary  Xx "F3 0F 51"            Sse2   Bytes(4);
    Sqrtsd       "sqrtsd"       Binary  Xx "F2 0F 51"            Sse2   Bytes(8);
    Sqrtps       "sqrtps"       Unary   Xx "0F 51"               Sse2   FULL;
    Sqrtpd       "sqrtpd"       Unary   Xx "66 0F 51"            Sse2   FULL;
    Roundss      "roundss"      Binary  Xx "66 0F 3A 0A ib"      Sse41  Bytes(4);
    Roundsd      "roundsd"      Binary  Xx "66 0F 3A 0B ib"      Sse41  Bytes(8);
    Roundps      "roundps"      Unary   Xx "66 0F 3A 08 ib"      Sse41  FULL;
    Roundpd      "roundpd"      Unary   Xx "66 0F 3A 09 ib"      Sse41  FULL;
    Ucomiss      "ucomiss"      Compare Xx "0F 2E"               Sse2   Bytes(4);
    Ucomisd      "ucomisd"      Compare Xx "66 0F 2E"            Sse2   Bytes(8);
    Andps        "andps"        Binary  Xx "0F 54 C"             Sse2   FULL;
    Andnps       "andnps"       Binary  Xx "0F 55"               Sse2   FULL;
    Orps         "orps"         Binary  Xx "0F 56 C"             Sse2   FULL;
    Xorps        "xorps"        Binary  Xx "0F 57 C"             Sse2   FULL;
    Fmadd231ps   "vfmadd231ps"  Ternary Xx "66 0F 38 B8 VEX"     Fma    FULL;
    Fmadd231pd   "vfmadd231pd"  Ternary Xx "66 0F 38 B8 W VEX"   Fma    FULL;
    Fnmadd231ps  "vfnmadd231ps" Ternary Xx "66 0F 38 BC VEX"     Fma    FULL;
    Fnmadd231pd  "vfnmadd231pd" Ternary Xx "66 0F 38 BC W VEX"   Fma    FULL;
    Fmadd132ps   "vfmadd132ps"  Ternary Xx "66 0F 38 98 VEX"     Fma    FULL;
    Fmadd132pd   "vfmadd132pd"  Ternary Xx "66 0F 38 98 W VEX"   Fma    FULL;
    Fnmadd132ps  "vfnmadd132ps" Ternary Xx "66 0F 38 9C VEX"     Fma    FULL;
    Fnmadd132pd  "vfnmadd132pd" Ternary Xx "66 0F 38 9C W VEX"   Fma    FULL;
    Fmadd213ps   "vfmadd213ps"  Ternary Xx "66 0F 38 A8 VEX"     Fma    FULL;
    Fmadd213pd   "vfmadd213pd"  Ternary Xx "66 0F 38 A8 W VEX"   Fma    FULL;
    Fnmadd213ps  "vfnmadd213ps" Ternary Xx "66 0F 38 AC VEX"     Fma    FULL;
    Fnmadd213pd  "vfnmadd213pd" Ternary Xx "66 0F 38 AC W VEX"   Fma    FULL;

    Cvtsi2ss32   "cvtsi2ss"     Binary  Xg "F3 0F 2A"            Sse2   Bytes(4);
    Cvtsi2ss64   "cvtsi2ss"     Binary  Xg "F3 0F 2A W"          Sse2   Bytes(8);
    Cvtsi2sd32   "cvtsi2sd"     Binary  Xg "F2 0F 2A"            Sse2   Bytes(4);
    Cvtsi2sd64   "cvtsi2sd"     Binary  Xg "F2 0F 2A W"          Sse2   Bytes(8);
    Cvttss2si    "cvttss2si"    Unary   Gx "F3 0F 2C w"          Sse2   Bytes(4);
    Cvttsd2si    "cvttsd2si"    Unary   Gx "F2 0F 2C w"          Sse2   Bytes(8);
    Cvtss2sd     "cvtss2sd"     Binary  Xx "F3 0F 5A"            Sse2   Bytes(4);
    Cvtsd2ss     "cvtsd2ss"     Binary  Xx "F2 0F 5A"            Sse2   Bytes(8);
    Cvtps2pd     "cvtps2pd"     Unary   Xx "0F 5A"               Sse2   Part(2);
    Cvtpd2ps     "cvtpd2ps"     Unary   Xx "66 0F 5A"            Sse2   FULL;
    Cvtdq2ps     "cvtdq2ps"     Unary   Xx "0F 5B"               Sse2   FULL;
    Cvtdq2pd     "cvtdq2pd"     Unary   Xx "F3 0F E6"            Sse2   Part(2);
    Cvttps2dq    "cvttps2dq"    Unary   Xx "F3 0F 5B"            Sse2   FULL;
    Cvttpd2dq    "cvttpd2dq"    Unary   Xx "66 0F E6"            Sse2   FULL;

    Pand         "pand"         Binary  Xx "66 0F DB C"          Sse2   FULL;
    Pandn        "pandn"        Binary  Xx "66 0F DF"            Sse2   FULL;
    Por          "por"          Binary  Xx "66 0F EB C"          Sse2   FULL;
    Pxor         "pxor"         Binary  Xx "66 0F EF C"          Sse2   FULL;
    Ptest        "ptest"        Compare Xx "66 0F 38 17"         Sse41  FULL;
    Paddb        "paddb"        Binary  Xx "66 0F FC C"          Sse2   FULL;
    Paddw        "paddw"        Binary  Xx "66 0F FD C"          Sse2   FULL;
    Paddd        "paddd"        Binary  Xx "66 0F FE C"          Sse2   FULL;
    Paddq        "paddq"        Binary  Xx "66 0F D4 C"          Sse2   FULL;
    Psubb        "psubb"        Binary  Xx "66 0F F8"            Sse2   FULL;
    Psubw        "psubw"        Binary  Xx "66 0F F9"            Sse2   FULL;
    Psubd        "psubd"        Binary  Xx "66 0F FA"            Sse2   FULL;
    Psubq        "psubq"        Binary  Xx "66 0F FB"            Sse2   FULL;
    Paddsb       "paddsb"       Binary  Xx "66 0F EC C"          Sse2   FULL;
    Paddsw       "paddsw"       Binary  Xx "66 0F ED C"          Sse2   FULL;
    Paddusb      "paddusb"      Binary  Xx "66 0F DC C"          Sse2   FULL;
    Paddusw      "paddusw"      Binary  Xx "66 0F DD C"          Sse2   FULL;
    Psubsb       "psubsb"       Binary  Xx "66 0F E8"            Sse2   FULL;
    Psubsw       "psubsw"       Binary  Xx "66 0F E9"            Sse2   FULL;
    Psubusb      "psubusb"      Binary  Xx "66 0F D8"            Sse2   FULL;
    Psubusw      "psubusw"      Binary  Xx "66 0F D9"            Sse2   FULL;
    Pavgb        "pavgb"        Binary  Xx "66 0F E0 C"          Sse2   FULL;
    Pavgw        "pavgw"        Binary  Xx "66 0F E3 C"          Sse2   FULL;
    Pminsb       "pminsb"       Binary  Xx "66 0F 38 38 C"       Sse41  FULL;
    Pminsw       "pminsw"       Binary  Xx "66 0F EA C"          Sse2   FULL;
    Pminsd       "pminsd"       Binary  Xx "66 0F 38 39 C"       Sse41  FULL;
    Pminub       "pminub"       Binary  Xx "66 0F DA C"          Sse2   FULL;
    Pminuw       "pminuw"       Binary  Xx "66 0F 38 3A C"       Sse41  FULL;
    Pminud       "pminud"       Binary  Xx "66 0F 38 3B C"       Sse41  FULL;
    Pmaxsb       "pmaxsb"       Binary  Xx "66 0F 38 3C C"       Sse41  FULL;
    Pmaxsw       "pmaxsw"       Binary  Xx "66 0F EE C"          Sse2   FULL;
    Pmaxsd       "pmaxsd"       Binary  Xx "66 0F 38 3D C"       Sse41  FULL;
    Pmaxub       "pmaxub"       Binary  Xx "66 0F DE C"          Sse2   FULL;
    Pmaxuw       "pmaxuw"       Binary  Xx "66 0F 38 3E C"       Sse41  FULL;
    Pmaxud       "pmaxud"       Binary  Xx "66 0F 38 3F C"       Sse41  FULL;
    Pabsb        "pabsb"        Unary   Xx "66 0F 38 1C"         Ssse3  FULL;
    Pabsw        "pabsw"        Unary   Xx "66 0F 38 1D"         Ssse3  FULL;
    Pabsd        "pabsd"        Unary   Xx "66 0F 38 1E"         Ssse3  FULL;
    Pmullw       "pmullw"       Binary  Xx "66 0F D5 C"          Sse2   FULL;
    Pmulhw       "pmulhw"       Binary  Xx "66 0F E5 C"          Sse2   FULL;
    Pmulhuw      "pmulhuw"      Binary  Xx "66 0F E4 C"          Sse2   FULL;
    Psadbw       "psadbw"       Binary  Xx "66 0F F6 C"          Sse2   FULL;
    Pmulld       "pmulld"       Binary  Xx "66 0F 38 40 C"       Sse41  FULL;
    Pmuludq      "pmuludq"      Binary  Xx "66 0F F4 C"          Sse2   FULL;
    Pmuldq       "pmuldq"       Binary  Xx "66 0F 38 28 C"       Sse41  FULL;
    Pmulhrsw     "pmulhrsw"     Binary  Xx "66 0F 38 0B C"       Ssse3  FULL;
    Pmaddwd      "pmaddwd"      Binary  Xx "66 0F F5 C"          Sse2   FULL;
    Pmaddubsw    "pmaddubsw"    Binary  Xx "66 0F 38 04"         Ssse3  FULL;
    Pcmpeqb      "pcmpeqb"      Binary  Xx "66 0F 74 C"          Sse2   FULL;
    Pcmpeqw      "pcmpeqw"      Binary  Xx "66 0F 75 C"          Sse2   FULL;
    Pcmpeqd      "pcmpeqd"      Binary  Xx "66 0F 76 C"          Sse2   FULL;
    Pcmpeqq      "pcmpeqq"      Binary  Xx "66 0F 38 29 C"       Sse41  FULL;
    Pcmpgtb      "pcmpgtb"      Binary  Xx "66 0F 64"            Sse2   FULL;
    Pcmpgtw      "pcmpgtw"      Binary  Xx "66 0F 65"            Sse2   FULL;
    Pcmpgtd      "pcmpgtd"      Binary  Xx "66 0F 66"            Sse2   FULL;
    Pcmpgtq      "pcmpgtq"      Binary  Xx "66 0F 38 37"         Sse42  FULL;
    Psllw        "psllw"        Binary  Xx "66 0F F1"            Sse2   No;
    Pslld        "pslld"        Binary  Xx "66 0F F2"            Sse2   No;
    Psllq        "psllq"        Binary  Xx "66 0F F3"            Sse2   No;
    Psrlw        "psrlw"        Binary  Xx "66 0F D1"            Sse2   No;
    Psrld        "psrld"        Binary  Xx "66 0F D2"            Sse2   No;
    Psrlq        "psrlq"        Binary  Xx "66 0F D3"            Sse2   No;
    Psraw        "psraw"        Binary  Xx "66 0F E1"            Sse2   No;
    Psrad        "psrad"        Binary  Xx "66 0F E2"            Sse2   No;
    PsllwImm     "psllw"        Modify  Xx "66 0F 71 /6 ib"      Sse2   No;
    PslldImm     "pslld"        Modify  Xx "66 0F 72 /6 ib"      Sse2   No;
    PsllqImm     "psllq"        Modify  Xx "66 0F 73 /6 ib"      Sse2   No;
    PsrlwImm     "psrlw"        Modify  Xx "66 0F 71 /2 ib"      Sse2   No;
    PsrldImm     "psrld"        Modify  Xx "66 0F 72 /2 ib"      Sse2   No;
    PsrlqImm     "psrlq"        Modify  Xx "66 0F 73 /2 ib"      Sse2   No;
    PsrawImm     "psraw"        Modify  Xx "66 0F 71 /4 ib"      Sse2   No;
    PsradImm     "psrad"        Modify  Xx "66 0F 72 /4 ib"      Sse2   No;
    Pslldq       "pslldq"       Modify  Xx "66 0F 73 /7 ib"      Sse2   No;
    Psrldq       "psrldq"       Modify  Xx "66 0F 73 /3 ib"      Sse2   No;

    Pmovsxbw     "pmovsxbw"     Unary   Xx "66 0F 38 20"         Sse41  Part(2);
    Pmovsxbd     "pmovsxbd"     Unary   Xx "66 0F 38 21"         Sse41  Part(4);
    Pmovsxbq     "pmovsxbq"     Unary   Xx "66 0F 38 22"         Sse41  Part(8);
    Pmovsxwd     "pmovsxwd"     Unary   Xx "66 0F 38 23"         Sse41  Part(2);
    Pmovsxwq     "pmovsxwq"     Unary   Xx "66 0F 38 24"         Sse41  Part(4);
    Pmovsxdq     "pmovsxdq"     Unary   Xx "66 0F 38 25"         Sse41  Part(2);
    Pmovzxbw     "pmovzxbw"     Unary   Xx "66 0F 38 30"         Sse41  Part(2);
    Pmovzxbd     "pmovzxbd"     Unary   Xx "66 0F 38 31"         Sse41  Part(4);
    Pmovzxbq     "pmovzxbq"     Unary   Xx "66 0F 38 32"         Sse41  Part(8);
    Pmovzxwd     "pmovzxwd"     Unary   Xx "66 0F 38 33"         Sse41  Part(2);
    Pmovzxwq     "pmovzxwq"     Unary   Xx "66 0F 38 34"         Sse41  Part(4);
    Pmovzxdq     "pmovzxdq"     Unary   Xx "66 0F 38 35"         Sse41  Part(2);
    Packsswb     "packsswb"     Binary  Xx "66 0F 63"            Sse2   FULL;
    Packssdw     "packssdw"     Binary  Xx "66 0F 6B"            Sse2   FULL;
    Packuswb     "packuswb"     Binary  Xx "66 0F 67"            Sse2   FULL;
    Packusdw     "packusdw"     Binary  Xx "66 0F 38 2B"         Sse41  FULL;
    Punpcklbw    "punpcklbw"    Binary  Xx "66 0F 60"            Sse2   FULL;
    Punpcklwd    "punpcklwd"    Binary  Xx "66 0F 61"            Sse2   FULL;
    Punpckldq    "punpckldq"    Binary  Xx "66 0F 62"            Sse2   FULL;
    Punpcklqdq   "punpcklqdq"   Binary  Xx "66 0F 6C"            Sse2   FULL;
    Punpckhbw    "punpckhbw"    Binary  Xx "66 0F 68"            Sse2   FULL;
    Punpckhwd    "punpckhwd"    Binary  Xx "66 0F 69"            Sse2   FULL;
    Punpckhdq    "punpckhdq"    Binary  Xx "66 0F 6A"            Sse2   FULL;
    Punpckhqdq   "punpckhqdq"   Binary  Xx "66 0F 6D"            Sse2   FULL;
    Pshufb       "pshufb"       Binary  Xx "66 0F 38 00"         Ssse3  FULL;
    Pshufd       "pshufd"       Unary   Xx "66 0F 70 ib"         Sse2   FULL;
    Pshuflw      "pshuflw"      Unary   Xx "F2 0F 70 ib"         Sse2   FULL;
    Pshufhw      "pshufhw"      Unary   Xx "F3 0F 70 ib"         Sse2   FULL;
    Shufps       "shufps"       Binary  Xx "0F C6 ib"            Sse2   FULL;
    Palignr      "palignr"      Binary  Xx "66 0F 3A 0F ib"      Ssse3  FULL;
    Pblendw      "pblendw"      Binary  Xx "66 0F 3A 0E ib"      Sse41  FULL;
    Blendps      "blendps"      Binary  Xx "66 0F 3A 0C ib"      Sse41  FULL;
    Pblendvb     "pblendvb"     Blend   Xx "66 0F 38 10"         Sse41  FULL;
    Blendvps     "blendvps"     Blend   Xx "66 0F 38 14"         Sse41  FULL;
    Blendvpd     "blendvpd"     Blend   Xx "66 0F 38 15"         Sse41  FULL;
    Vpblendvb    "vpblendvb"    Blend   Xx "66 0F 3A 4C ib VEX"  Avx    FULL;
    Vblendvps    "vblendvps"    Blend   Xx "66 0F 3A 4A ib VEX"  Avx    FULL;
    Vblendvpd    "vblendvpd"    Blend   Xx "66 0F 3A 4B ib VEX"  Avx    FULL;
}
