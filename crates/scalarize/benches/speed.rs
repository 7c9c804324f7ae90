//! Times scalarizing beside validating, both on one thread, and checks that each result is valid without SIMD.
//!
//! `cargo bench -p laneway-scalarize -- "$(bench/workloads/get-real)"/*.wasm`

use std::time::{Duration, Instant};

use wasmparser::{Validator, WasmFeatures};

const RUNS: usize = 3;

fn least_time<T>(work: impl Fn() -> T) -> Duration {
    let time = |_| {
        let start = Instant::now();
        std::hint::black_box(work());
        start.elapsed()
    };
    (0..RUNS).map(time).min().unwrap_or_default()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    // Cargo adds a flag of its own.
    for path in std::env::args().skip(1).filter(|arg| !arg.starts_with("--")) {
        let wasm = std::fs::read(&path).map_err(|error| format!("cannot read {path}: {error}"))?;
        let done = laneway_scalarize::scalarize(&wasm)?;
        let without_simd = WasmFeatures::all() - WasmFeatures::SIMD - WasmFeatures::RELAXED_SIMD;
        Validator::new_with_features(without_simd).validate_all(&done.wasm)?;
        let validating = least_time(|| Validator::new_with_features(WasmFeatures::all()).validate_all(&wasm).is_ok());
        let scalarizing = least_time(|| laneway_scalarize::scalarize(&wasm).is_ok());
        let (ratio, growth) = (scalarizing.div_duration_f64(validating), done.wasm.len() as f64 / wasm.len() as f64);
        println!("{path}: {scalarizing:.0?}, {ratio:.1} times the time of validating; {growth:.2} times the size");
    }
    Ok(())
}
