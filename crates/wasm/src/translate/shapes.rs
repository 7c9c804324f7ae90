//! Short names for shapes, for the operator tables.

use laneway_codegen::ir::Shape;

pub const I8: Shape = Shape::I8;
pub const I16: Shape = Shape::I16;
pub const I32: Shape = Shape::I32;
pub const I64: Shape = Shape::I64;
pub const F32: Shape = Shape::F32;
pub const F64: Shape = Shape::F64;
pub const I8X16: Shape = Shape::I8X16;
pub const I16X8: Shape = Shape::I16X8;
pub const I32X4: Shape = Shape::I32X4;
pub const I64X2: Shape = Shape::I64X2;
pub const F32X4: Shape = Shape::F32X4;
pub const F64X2: Shape = Shape::F64X2;
