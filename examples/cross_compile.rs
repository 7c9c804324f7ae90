//! Compiles a module on this machine for another. `examples/board` runs the result there, with no compiler.
//!
//!     cargo run --example cross_compile armv7 examples/mandelbrot.wat mandelbrot.elf

use std::{env, fs};

use laneway::{Config, Engine, Module};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [target, input, output] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: cross_compile TARGET MODULE ARTEFACT".into());
    };
    let engine = Engine::new(Config::new().target(target))?;
    let module = Module::new(&engine, fs::read(input)?)?;
    fs::write(output, module.serialize()?)?;
    println!("{output} holds code for {}", module.target());
    Ok(())
}
