//! The addresses, numbers and tests that a kernel computes.

use super::{AREA, MEMORY_BYTES, ORDERS, Stream, Writer};

const CONSTANTS: [i32; 16] = [0, 1, -1, 2, 3, 7, 16, 127, 128, 255, -128, 256, 20091, 35468, 0x7fff, i32::MIN];

impl Writer<'_, '_> {
    /// The offset and the address of an access to an element of this copy, or one near it.
    pub fn address(&mut self, pointer: usize, element: i32) -> String {
        let Stream { bytes, fields, .. } = self.streams[pointer];
        let row = if self.is_loop || pointer == 1 { 0 } else { self.copy as i32 / 4 * 8 };
        let (offset, step) = ((self.copy as i32 * fields + row + element) * bytes, self.moved_by(pointer));
        let base = match self.is_indexed {
            true => format!("(i32.add (local.get $p{pointer}) (i32.mul (local.get $i) {step}))"),
            false => format!("(local.get $p{pointer})"),
        };
        let base = match self.is_in_inner_loop.then(|| self.below(4)) {
            None => base,
            Some(0) => format!("(i32.add (local.get $fixed) (i32.mul (local.get $k) (i32.const -{bytes})))"),
            Some(1) => format!("(i32.add {base} (i32.mul (local.get $k) (local.get $stride)))"),
            Some(_) => format!("(i32.add {base} (i32.mul (local.get $k) (i32.const {bytes})))"),
        };
        match self.below(16) {
            0..8 if offset >= 0 => format!("offset={offset} {base}"),
            15 if offset >= 0 => format!("(i32.or {base} (i32.const {offset}))"),
            _ => format!("(i32.add {base} (i32.const {offset}))"),
        }
    }

    /// Reads a table: one at a constant address, at either end of the memory, or one that the caller has placed.
    fn look_up(&mut self, index: &str) -> String {
        let (load, shift) = self.pick(&[("load8_u", 0), ("load8_s", 0), ("load16_u", 1), ("load16_s", 2), ("load", 2)]);
        let (mask, least) = (self.pick(&[1, 15, 31, 63, 255, 255, 1023]), self.pick(&[0, 0, -9]));
        let index = format!("(i32.add (i32.and {index} (i32.const {mask})) (i32.const {least}))");
        let base = match self.below(if self.is_in_helper { 3 } else { 6 }) {
            0 | 1 => format!("(i32.const {})", self.pick(&[0, 1000, AREA])),
            2 => format!("(i32.const {})", MEMORY_BYTES - ((mask + least) << shift) - self.pick(&[1, 2, 4])),
            _ => format!("(local.get ${})", self.pick(&["fixed", "table", "table"])),
        };
        format!("(i32.{load} (i32.add (i32.shl {index} (i32.const {shift})) {base}))")
    }

    /// A small function that mostly computes, and so may be inlined.
    pub fn helper(&mut self) -> String {
        self.is_in_helper = true;
        let (value, effect) =
            (self.int(2), self.pick(&["", "(unreachable)", "(i32.store8 (i32.const 9) (local.get $i))", "(loop)"]));
        let (rare, early) =
            (self.pick(&[3, 63, 1023]), format!("(if {} (then (return {})))", self.test(1), self.int(1)));
        let rare = format!("(if (i32.eqz (i32.and (local.get $i) (i32.const {rare}))) (then {effect}))");
        (self.is_in_helper, self.helpers) = (false, self.helpers + 1);
        let locals = "(local $x i32) (local $y i32) (local $f32 f32) (local $f64 f64)";
        let body = format!("{} {rare} {value}", if self.below(2) == 0 { &early } else { "" });
        format!("(func $helper{} (param $i i32) (param $u i32) (result i32) {locals} {body})\n", self.helpers - 1)
    }

    pub fn load(&mut self) -> String {
        if self.is_in_helper {
            return self.pick(&["(local.get $i)", "(local.get $u)"]).into();
        }
        let pointer = self.pick(&[1, 2, 1, 2, 1, 2, 0]);
        let Stream { bytes, fields, .. } = self.streams[pointer];
        let element = self.below(fields as usize) as i32 + self.pick(&[0, 0, 0, 0, 0, 1, -1, 5, -17]);
        let (sign, address) = (self.pick(&['u', 's']), self.address(pointer, element));
        match bytes {
            4 => format!("(i32.load {address})"),
            8 => format!("(i32.wrap_i64 (i64.rotl (i64.load {address}) (i64.const 13)))"),
            _ => format!("(i32.load{}_{sign} {address})", 8 * bytes),
        }
    }

    fn leaf(&mut self) -> String {
        match self.below(16) {
            13.. if self.is_in_helper => self.load(),
            0..5 if self.has_first_stage => format!("(local.get $t{})", (self.copy ^ self.below(8)) % self.copies),
            0..10 => self.load(),
            10 | 11 => format!("(i32.const {})", self.vary(&CONSTANTS[..if self.is_modest { 10 } else { 16 }])),
            12 => "(i32.and (local.get $u) (i32.const 63))".into(),
            13 => format!("(i32.load8_u offset={} (local.get $fixed))", self.below(3)),
            _ if self.is_modest => self.load(),
            14 => self.pick(&["(local.get $i)", "(local.get $u)"]).into(),
            _ => "(local.get $previous)".into(),
        }
    }

    pub fn test(&mut self, depth: usize) -> String {
        match self.below(if self.is_modest { 6 } else { 9 }) {
            0..5 => format!("(i32.{} {} {})", self.pick(&ORDERS), self.int(depth), self.int(depth)),
            5 => format!("(i32.and {} (i32.const 1))", self.leaf()),
            6 => format!("(i64.{} {} {})", self.pick(&ORDERS), self.long(depth), self.long(depth)),
            _ => {
                let (ty, order) = (self.pick(&["f32", "f64"]), self.pick(&["lt", "le", "gt", "ge", "eq", "ne"]));
                format!("({ty}.{order} {} {})", self.float(ty, depth), self.float(ty, depth))
            }
        }
    }

    pub fn int(&mut self, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1 + self.below(4) / 3) else { return self.leaf() };
        let (a, tee) = (self.int(depth), |value: &str| format!("(local.tee $x {value})"));
        match self.below(if self.is_modest { 14 } else { 20 }) {
            0 | 4 if self.helpers > 0 => format!("(call $helper{} {a} {})", self.below(self.helpers), self.leaf()),
            1 if self.below(2) == 0 => self.look_up(&a),
            0..4 => format!("(i32.{} {a} {})", self.vary(&["add", "sub"]), self.int(depth)),
            4 | 5 => format!("(i32.mul {a} {})", self.leaf()),
            6 => format!("(i32.{} {a} {})", self.pick(&["and", "or", "xor"]), self.int(depth)),
            7 | 8 => format!(
                "(i32.{} {a} (i32.const {}))",
                self.pick(&["shr_s", "shr_u", "shl"]),
                self.pick(&[1, 3, 7, 8, 15, 16])
            ),
            9 => {
                let (bound, order) = (self.leaf(), self.pick(&ORDERS));
                let arms = self.pick(&[["x", "y"], ["y", "x"]]).map(|name| format!("(local.get ${name})")).concat();
                format!(
                    "(block (result i32) {a} {bound} (local.set $y) (local.set $x) (select {arms} (i32.{order} (local.get $x) (local.get $y))))"
                )
            }
            10 => {
                let sign = format!("(i32.shr_s (local.get $x) (i32.const {}))", self.pick(&[31, 31, 15, 7]));
                format!("(i32.sub (i32.xor {} {sign}) {sign})", tee(&a))
            }
            11 => format!("(if (result i32) {} (then {a}) (else {}))", self.test(depth), self.int(depth)),
            12 => format!("(i32.{} {a})", self.pick(&["extend8_s", "extend16_s", "eqz"])),
            13 => {
                let test = format!(
                    "(i32.{} (local.get $x) (i32.const {}))",
                    self.pick(&ORDERS[..4]),
                    self.pick(&[0, -1, 1, 2])
                );
                format!("(select {} (i32.sub (i32.const 0) (local.get $x)) {test})", tee(&a))
            }
            14 => format!("(i32.{} {a} (local.get $u))", self.pick(&["shl", "shr_s", "shr_u", "rotl", "rotr"])),
            15 => format!("(i32.add {a} {})", self.test(depth)),
            16 => format!("(i32.xor {a} (i32.wrap_i64 (i64.shr_u {} (i64.const 20))))", self.long(depth)),
            17 => format!("(i32.xor {a} (i32.reinterpret_f32 {}))", self.number("f32", depth)),
            _ => {
                let (ty, sign) = (self.pick(&["f32", "f64"]), self.pick(&['s', 'u']));
                format!(
                    "(i32.add {a} (i32.trunc{}_{ty}_{sign} {}))",
                    self.pick(&["_sat", "_sat", ""]),
                    self.float(ty, depth)
                )
            }
        }
    }

    pub fn long(&mut self, depth: usize) -> String {
        let extended = format!("(i64.extend_i32_{} {})", self.pick(&['s', 'u']), self.int(depth));
        let Some(depth) = depth.checked_sub(1) else { return extended };
        match self.below(3) {
            0 => {
                format!("(i64.{} {extended} (i64.const {}))", self.pick(&["shl", "shr_s", "rotr"]), self.pick(&[5, 40]))
            }
            1 => format!("(i64.{} {extended})", self.pick(&["extend8_s", "extend16_s", "extend32_s"])),
            _ => format!("(i64.{} {extended} {})", self.pick(&["mul", "add", "sub", "xor"]), self.long(depth)),
        }
    }

    pub fn float(&mut self, ty: &'static str, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return match self.below(4) {
                0 => format!("({ty}.const {})", self.vary(&["0.5", "-3", "255", "1e9"])),
                1 if ty == "f32" => format!("(f32.reinterpret_i32 {})", self.load()),
                _ => format!("({ty}.convert_i32_{} {})", self.pick(&['s', 'u']), self.leaf()),
            };
        };
        match self.below(8) {
            0 if ty == "f32" => format!("(f32.demote_f64 {})", self.float("f64", depth)),
            0 => format!("(f64.promote_f32 {})", self.float("f32", depth)),
            1 => format!("({ty}.{} {})", self.pick(&["neg", "abs", "sqrt", "floor", "nearest"]), self.float(ty, depth)),
            2 => format!("({ty}.copysign {} {})", self.float(ty, depth), self.number(ty, depth)),
            _ => {
                let op = self.pick(&["add", "sub", "mul", "mul", "div", "min", "max"]);
                format!("({ty}.{op} {} {})", self.float(ty, depth), self.float(ty, depth))
            }
        }
    }

    /// A float that is no NaN, whose bits are left open.
    pub fn number(&mut self, ty: &'static str, depth: usize) -> String {
        let float = self.float(ty, depth);
        format!("(select (local.tee ${ty} {float}) ({ty}.const 1) ({ty}.eq (local.get ${ty}) (local.get ${ty})))")
    }
}
