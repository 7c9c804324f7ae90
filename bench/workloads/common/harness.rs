//! The harness every workload shares: rounds, timing, checksum and the result line.

#[cfg(target_arch = "wasm64")]
#[path = "wasm64.rs"]
mod system;
#[cfg(not(target_arch = "wasm64"))]
mod system {
    pub use std::time::Instant;

    pub fn first_argument() -> Option<String> {
        std::env::args().nth(1)
    }

    pub fn print(line: &str) {
        print!("{line}");
    }
}

use std::hint::black_box;
use std::time::Duration;
use system::Instant;

/// Runs `round` a fixed number of times and prints `<name> checksum=<hex> ns=<integer>`.
///
/// The program's first argument, if any, replaces `default_rounds`.
pub fn run(name: &str, default_rounds: u32, mut round: impl FnMut(&mut Bench)) {
    let rounds = match system::first_argument() {
        Some(arg) => arg.parse().expect("the argument is a number of rounds"),
        None => default_rounds,
    };
    let mut bench = Bench {
        elapsed: Duration::ZERO,
        checksum: 0xcbf2_9ce4_8422_2325,
    };
    for _ in 0..rounds {
        round(&mut bench);
    }
    let (checksum, ns) = (bench.checksum, bench.elapsed.as_nanos());
    system::print(&format!("{name} checksum={checksum:016x} ns={ns}\n"));
}

/// The time spent in kernels and the checksum of their outputs so far.
pub struct Bench {
    elapsed: Duration,
    checksum: u64,
}

impl Bench {
    /// Times `kernel`. Give it 100 microseconds of work or more: reading the clock is a host call.
    pub fn time<T>(&mut self, kernel: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let output = black_box(black_box(kernel)());
        self.elapsed += start.elapsed();
        output
    }

    /// Folds one word into the checksum. Like all the `check` methods, this is not timed.
    pub fn check(&mut self, word: u64) {
        let mixed = (self.checksum ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.checksum = mixed.rotate_left(29).wrapping_add(1);
    }

    pub fn check_bytes(&mut self, bytes: &[u8]) {
        let (words, tail) = bytes.as_chunks();
        self.check_all(words.iter().map(|word| u64::from_le_bytes(*word)));
        self.check_all(tail.iter().map(|&byte| byte.into()));
        self.check(bytes.len() as u64);
    }

    /// Panics on a NaN, whose bits may differ between engines, and on an infinity.
    pub fn check_floats(&mut self, floats: impl IntoIterator<Item = f32>) {
        for float in floats {
            assert!(float.is_finite());
            self.check(float.to_bits().into());
        }
    }

    pub fn check_all(&mut self, words: impl IntoIterator<Item = u64>) {
        for word in words {
            self.check(word);
        }
    }
}
