//! Numbers and text from a seed, the same on every target.

/// The SplitMix64 generator.
pub struct Rng(pub u64);

impl Rng {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.word() % bound as u64) as usize
    }

    /// A float in `[0, 1)`.
    pub fn unit(&mut self) -> f32 {
        (self.word() >> 40) as f32 / (1 << 24) as f32
    }

    pub fn bytes(&mut self, len: usize) -> Vec<u8> {
        (0..len).map(|_| self.word() as u8).collect()
    }

    /// Floats in `[-1, 1)`.
    pub fn floats(&mut self, len: usize) -> Vec<f32> {
        (0..len).map(|_| self.unit() * 2.0 - 1.0).collect()
    }
}

/// `len` bytes of ASCII prose: lines of words with skewed frequencies, and a few numbers.
pub fn text(seed: u64, len: usize) -> String {
    const SYLLABLES: [&str; 32] = [
        "the", "an", "in", "er", "re", "on", "at", "en", "st", "or", "te", "of", "ed", "is", "it",
        "al", "ar", "to", "ing", "se", "ha", "ou", "le", "ve", "co", "me", "de", "pro", "ly",
        "tion", "wi", "qu",
    ];
    let mut rng = Rng(seed);
    let vocabulary: Vec<String> = (0..2048)
        .map(|rank| {
            let syllables = 1 + rng.below(if rank < 32 { 1 } else { 4 });
            (0..syllables).map(|_| SYLLABLES[rng.below(32)]).collect()
        })
        .collect();
    let mut text = String::new();
    while text.len() < len {
        let commonest = 2 << rng.below(11);
        let word = &vocabulary[rng.below(commonest)];
        match rng.below(100) {
            0 => text += &rng.below(3000).to_string(),
            1..=8 => text += &(word[..1].to_uppercase() + &word[1..]),
            _ => text += word,
        }
        text += match rng.below(32) {
            0 | 1 => ".\n",
            2 | 3 => ", ",
            _ => " ",
        };
    }
    text.truncate(len);
    text
}
