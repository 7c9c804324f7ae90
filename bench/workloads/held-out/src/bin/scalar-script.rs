//! Rhai: interprets a script that sieves primes, counts words and recurses.

use held_out::input;
use rhai::{Engine, Scope};

const ROUNDS: u32 = 4;
const SCRIPT: &str = r#"
    fn paths(x, y) { if x == 0 || y == 0 { 1 } else { paths(x - 1, y) + paths(x, y - 1) } }
    let is_prime = [];
    is_prime.pad(40000, true);
    let total = paths(8, 8);
    for n in 2..is_prime.len() {
        if !is_prime[n] { continue; }
        total += n;
        for multiple in range(2 * n, 80000, n) {
            if multiple >= 40000 { break; }
            is_prime[multiple] = false;
        }
    }
    let counts = #{};
    for word in text.split(" ") { counts[word] = (counts[word] ?? 0) + 1; }
    total + counts.values().reduce(|sum, count| sum + count * count, 0)
"#;

fn main() {
    let (text, engine) = (input::text(22, 100_000), Engine::new());
    held_out::run("scalar-script", ROUNDS, |bench| {
        let mut scope = Scope::new();
        scope.push("text", text.clone());
        let total: i64 = bench.time(|| engine.eval_with_scope(&mut scope, SCRIPT).unwrap());
        bench.check(total as u64);
    });
}
