//! Brotli: compresses 1 MiB of prose at qualities 2 and 6, and decompresses it.

use brotli::enc::BrotliEncoderParams;
use held_out::input;

const ROUNDS: u32 = 4;

fn main() {
    let text = input::text(21, 1 << 20);
    held_out::run("scalar-brotli", ROUNDS, |bench| {
        for quality in [2, 6] {
            let (params, mut packed, mut unpacked) = (BrotliEncoderParams { quality, ..Default::default() }, vec![], vec![]);
            bench.time(|| brotli::BrotliCompress(&mut text.as_bytes(), &mut packed, &params).unwrap());
            bench.time(|| brotli::BrotliDecompress(&mut &packed[..], &mut unpacked).unwrap());
            assert!(unpacked == text.as_bytes());
            bench.check_bytes(&packed);
        }
    });
}
