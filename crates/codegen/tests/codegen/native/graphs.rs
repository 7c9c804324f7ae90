//! Random reducible graphs with no structure: empty blocks, shared headers, endless loops and unreachable parts.

use fastrand::Rng;
use laneway_codegen::ir::{Function, Lane, Type, verify};

use super::Bench;
use crate::support::values::random_arguments;
use crate::support::world::HEAP_BYTES;
use crate::support::{parse, seeds};

#[derive(Clone)]
struct Node {
    params: usize,
    /// Mixes the block's number and parameters into a hash in the heap, and branches on that.
    works: bool,
    calls: bool,
    targets: Vec<usize>,
    seed: u64,
}

fn function(nodes: &[Node]) -> Function {
    let mut text = String::from("function(x: i32, y: i32) -> i32 {\n zero = const.i32 0\n three = const.i32 3\n");
    text += "factor = const.i32 0x9e3779b1\n top = const.i32 30\n yes = bool_const 1\n no = bool_const 0\n";
    text += "store.i32 heap zero, x\n given = icmp.i32 slt x, y\n context = context\n none = const.ptr 0\n";
    for (n, node) in nodes.iter().enumerate() {
        let mut rng = Rng::with_seed(node.seed);
        let mut values: Vec<String> = (0..node.params).map(|i| format!("p{n}_{i}")).collect();
        if n != 0 {
            text += &format!("b{n}({}):\n", values.iter().map(|p| format!("{p}: i32")).collect::<Vec<_>>().join(", "));
        }
        if node.calls {
            text += &format!("native{n} = load.ptr constant context+16\n call_native native{n}(none)\n");
        }
        let (mut test, mut index) = (rng.choice(["yes", "no", "given"]).unwrap().to_string(), "y".to_string());
        if node.works {
            text += &format!("id{n} = const.i32 {n}\n old{n} = load.i32 heap zero\n h{n}_0 = add.i32 old{n}, id{n}\n");
            for (i, value) in values.iter().map(String::as_str).chain(["y"]).enumerate() {
                text += &format!("s{n}_{i} = xor.i32 h{n}_{i}, {value}\n h{n}_{} = mul.i32 s{n}_{i}, factor\n", i + 1);
            }
            let hash = format!("h{n}_{}", node.params + 1);
            text += &format!("store.i32 heap zero, {hash}\n t{n} = icmp.i32 slt {hash}, zero\n");
            text += &format!("i{n} = ushr.i32 {hash}, top\n");
            (test, index) = (format!("t{n}"), format!("i{n}"));
            values.push(hash);
        }
        values.extend(["x", "three"].map(String::from));
        let edge = |&target: &usize| {
            let args: Vec<&str> = (0..nodes[target].params).map(|_| &*values[rng.usize(..values.len())]).collect();
            format!("b{target}({})", args.join(", "))
        };
        let edges = node.targets.iter().map(edge).collect::<Vec<_>>().join(", ");
        text += &match node.targets.len() {
            0 if rng.u8(..4) == 0 => "trap unreachable\n".into(),
            0 => format!("return {}\n", values[0]),
            1 => format!("jump {edges}\n"),
            2 => format!("branch {test}, {edges}\n"),
            _ => format!("switch {index}, {edges}\n"),
        };
    }
    parse(&(text + "}"))
}

fn random_graph(rng: &mut Rng) -> Function {
    let count = rng.usize(2..14);
    let node = |n: usize| {
        let leaves = n + 1 == count || n > 2 && rng.u8(..10) == 0;
        let edges = if leaves { 0 } else { rng.choice([1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 5]).unwrap() };
        Node {
            params: if n == 0 || rng.bool() { 0 } else { rng.usize(1..4) },
            works: rng.u8(..4) < if edges > 1 { 3 } else { 1 },
            calls: rng.u8(..10) == 0,
            targets: (0..edges).map(|_| rng.usize(n + 1..count.min(n + 4))).collect(),
            seed: rng.u64(..),
        }
    };
    let mut nodes: Vec<Node> = (0..count).map(node).collect();
    for _ in 0..rng.usize(..count) {
        let (mut looped, latch) = (nodes.clone(), rng.usize(1..count));
        let targets = &mut looped[latch].targets;
        targets.insert(rng.usize(..=targets.len()), rng.usize(1..=latch));
        targets.truncate(rng.usize(1..6));
        if verify(&function(&looped)).is_ok() {
            nodes = looped;
        }
    }
    function(&nodes)
}

#[test]
fn random_graphs() {
    let mut bench = Bench::new();
    for seed in seeds(1000) {
        let mut rng = Rng::with_seed(seed);
        let func = random_graph(&mut rng);
        let inputs = [(); 3].map(|()| (random_arguments(&mut rng, &[Type::I32; 2]), vec![0; HEAP_BYTES]));
        bench.check(&format!("seed {seed}"), &[func], &inputs, Lane::I32);
    }
    bench.finish();
}

#[test]
fn a_loop_with_an_empty_header() {
    let text = "function() -> i32 {
        one = const.i32 1
        limit = const.i32 5
        jump header
    header:
        jump body
    body:
        old = load.i32 heap one
        new = add.i32 old, one
        store.i32 heap one, new
        again = icmp.i32 ult new, limit
        branch again, header, done
    done:
        return new
    }";
    let mut bench = Bench::new();
    bench.check("a loop", &[parse(text)], &[(Vec::new(), vec![0; HEAP_BYTES])], Lane::I32);
    bench.finish();
}
