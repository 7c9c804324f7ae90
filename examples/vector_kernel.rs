//! Uses `laneway-codegen` alone, with no WebAssembly: builds `y = a * x + y` as IR, compiles it and calls it.

use laneway_codegen::ir::{Access, Builder, Function, IntCond, Op, Region, Shape, Type, verify};
use laneway_codegen::{Compiler, Target, link};

/// `fn(x: *const f32, y: *mut f32, bytes: usize, a: f32)`, where `bytes` is a positive multiple of 16.
fn saxpy(builder: &mut Builder) -> &mut Function {
    let entry = builder.begin(&[Type::I64, Type::I64, Type::I64, Type::F32], &[]);
    let &[x, y, bytes, a] = builder.func().params(entry) else { unreachable!() };
    let [body, done] = [(); 2].map(|()| builder.create_block());
    let at = builder.add_param(body, Type::I64);
    let (a, zero) = (builder.unary(Op::Splat, Shape::F32X4, a), builder.i64(0));
    builder.jump(body, &[zero]);

    builder.switch_to(body);
    let memory = Access::new(Region::Memory, 0);
    let addresses = [x, y].map(|base| builder.binary(Op::Add, Shape::I64, base, at));
    let [xs, ys] = addresses.map(|address| builder.load(Shape::F32X4, address, memory));
    let products = builder.binary(Op::FMul, Shape::F32X4, a, xs);
    let sums = builder.binary(Op::FAdd, Shape::F32X4, products, ys);
    builder.store(Shape::F32X4, addresses[1], sums, memory);
    let next = builder.binary_imm(Op::Add, Shape::I64, at, 16);
    let goes_on = builder.icmp(IntCond::Ne, Shape::I64, next, bytes);
    let [again, _] = builder.branch(goes_on, body, done);
    builder.add_arg(again, next);

    builder.switch_to(done);
    builder.ret(&[]);
    builder.finish()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Its convention agrees with C's for a function with a few arguments that uses neither its context nor a heap.
    let target = Target::parse("x86-64")?;
    target.check_host()?;
    let mut builder = Builder::new(target.pointer_type());
    let function = saxpy(&mut builder);
    print!("{function}");
    verify(function)?;
    // The compiler's own checks are for guests, and would refuse these plain pointers.
    let image = link(target, &[Compiler::new(target, false).compile(function)?])?;

    let mut pages = memmap2::MmapMut::map_anon(image.bytes.len())?;
    pages.copy_from_slice(&image.bytes);
    let pages = pages.make_exec()?;
    let entry = pages[image.functions[0].start as usize..].as_ptr();
    // SAFETY: the code has this signature, and stays mapped until the end.
    let kernel: unsafe extern "C" fn(*const f32, *mut f32, usize, f32) = unsafe { std::mem::transmute(entry) };

    let (x, mut y) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0], [0.5; 8]);
    // SAFETY: both arrays have that many bytes.
    unsafe { kernel(x.as_ptr(), y.as_mut_ptr(), size_of_val(&x), 10.0) };
    assert_eq!(y, x.map(|x| 10.0 * x + 0.5));
    println!("{y:?}");
    Ok(())
}
