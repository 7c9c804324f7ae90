//! SSA IR in, machine code out.
