//! GIF: reduces a photo to 256 colours, encodes it, and decodes it to RGBA.

use held_out::input;

const ROUNDS: u32 = 3;
const SIZE: [u16; 2] = [800, 600];

fn main() {
    let [width, height] = SIZE;
    let photo = input::photo(24, width.into(), height.into());
    held_out::run("simd-gif", ROUNDS, |bench| {
        let mut file = Vec::new();
        bench.time(|| {
            let frame = gif::Frame::from_rgb_speed(width, height, &photo, 10);
            gif::Encoder::new(&mut file, width, height, &[]).unwrap().write_frame(&frame).unwrap();
        });
        let mut options = gif::DecodeOptions::new();
        options.set_color_output(gif::ColorOutput::RGBA);
        let frame = bench.time(|| options.read_info(&file[..]).unwrap().into_iter().next().unwrap().unwrap());
        bench.check_bytes(&frame.buffer);
    });
}
