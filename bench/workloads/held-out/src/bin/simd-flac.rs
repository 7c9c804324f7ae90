//! FLAC: encodes ten seconds of music with flacenc, and decodes it with Claxon.

use flacenc::component::BitRepr;
use flacenc::error::Verify;
use held_out::input;

const ROUNDS: u32 = 5;

fn main() {
    let [left, right] = input::music(23, 10);
    let samples: Vec<i32> = left.iter().zip(&right).flat_map(|(l, r)| [l, r].map(|x| i32::from((x * 20000.0) as i16))).collect();
    let config = flacenc::config::Encoder::default().into_verified().unwrap();
    held_out::run("simd-flac", ROUNDS, |bench| {
        let source = flacenc::source::MemSource::from_samples(&samples, 2, 16, input::SAMPLE_RATE);
        let mut sink = flacenc::bitsink::ByteSink::new();
        bench.time(|| flacenc::encode_with_fixed_block_size(&config, source, 4000).unwrap().write(&mut sink).unwrap());
        let mut reader = claxon::FlacReader::new(sink.as_slice()).unwrap();
        let decoded: Vec<i32> = bench.time(|| reader.samples().map(Result::unwrap).collect());
        assert!(decoded == samples);
        bench.check_bytes(sink.as_slice());
    });
}
