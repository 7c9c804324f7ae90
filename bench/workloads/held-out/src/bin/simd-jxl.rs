//! JPEG XL: encodes a photo without loss with zune-jpegxl, and decodes it with jxl-oxide.

use held_out::input;
use zune_core::bit_depth::BitDepth;
use zune_core::colorspace::ColorSpace;
use zune_core::options::EncoderOptions;

const ROUNDS: u32 = 3;
const SIZE: [usize; 2] = [1024, 768];

fn main() {
    let [width, height] = SIZE;
    let photo = input::photo(25, width, height);
    let options = EncoderOptions::new(width, height, ColorSpace::RGB, BitDepth::Eight);
    held_out::run("simd-jxl", ROUNDS, |bench| {
        let (mut file, mut pixels) = (Vec::new(), vec![0u8; photo.len()]);
        bench.time(|| zune_jpegxl::JxlSimpleEncoder::new(&photo, options).encode(&mut file).unwrap());
        bench.time(|| {
            let image = jxl_oxide::JxlImage::builder().read(&file[..]).unwrap();
            image.render_frame(0).unwrap().stream().write_to_buffer(&mut pixels)
        });
        assert!(pixels == photo);
        bench.check_bytes(&file);
    });
}
