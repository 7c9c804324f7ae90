//! QR codes: makes one with qrcode, and finds and reads it in a shaded picture with rqrr.

use held_out::input;
use qrcode::{Color, QrCode};

const ROUNDS: u32 = 6;
const SIDE: usize = 1000;
const MODULE_PIXELS: usize = 7;
const MARGIN_MODULES: usize = 12;

fn main() {
    let (text, photo) = (input::text(26, 700), input::photo(26, SIDE, SIDE));
    held_out::run("simd-qr", ROUNDS, |bench| {
        let code = bench.time(|| QrCode::new(&text).unwrap());
        let module = |pixel: usize| (pixel / MODULE_PIXELS).checked_sub(MARGIN_MODULES).filter(|&at| at < code.width());
        let is_dark = |x, y| module(x).zip(module(y)).is_some_and(|at| code[at] == Color::Dark);
        let grey = |at: usize| photo[3 * at] / 8 + if is_dark(at % SIDE, at / SIDE) { 20 } else { 200 };
        let picture: Vec<u8> = (0..SIDE * SIDE).map(grey).collect();
        let (_, read) = bench.time(|| {
            let mut image = rqrr::PreparedImage::prepare_from_greyscale(SIDE, SIDE, |x, y| picture[y * SIDE + x]);
            image.detect_grids()[0].decode().unwrap()
        });
        assert!(read == text);
        bench.check_bytes(&picture);
    });
}
