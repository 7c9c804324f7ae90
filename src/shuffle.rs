//! `laneway shuffle`: what a target makes of a mask.

use std::io::Write;

use anyhow::{Result, bail, ensure};
use laneway_codegen::explain_shuffle;
use laneway_codegen::ir::{SHUFFLE_ANY, SHUFFLE_ZERO};

/// Show a shuffle's name, the instructions planned for it, and their cost
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  laneway shuffle 0 4 1 5\n  laneway shuffle --target armv7 3,2,z,_")]
pub struct Shuffle {
    /// The CPU to plan for, as for `compile`
    #[arg(long, value_name = "T", default_value = "native")]
    target: String,
    /// CPU features to add to the target or take from it
    #[arg(long, value_name = "+X,-Y", allow_hyphen_values = true)]
    features: Option<String>,
    /// 2, 4, 8 or 16 lanes, with commas or spaces. The second input's lanes follow the first's; z is zero, _ is any
    #[arg(required = true, allow_negative_numbers = true)]
    mask: Vec<String>,
}

impl Shuffle {
    pub fn execute(self) -> Result<()> {
        let target = crate::code::parse_target(&self.target, self.features.as_deref(), true)?;
        let text = explain_shuffle(target, parse_mask(&self.mask.join(" "))?)?;
        Ok(std::io::stdout().write_all(text.as_bytes())?)
    }
}

fn parse_mask(text: &str) -> Result<[u8; 16]> {
    let is_separator = |c: char| c.is_whitespace() || ",[]".contains(c);
    let words: Vec<_> = text.split(is_separator).filter(|word| !word.is_empty()).collect();
    let lanes = words.len();
    ensure!([2, 4, 8, 16].contains(&lanes), "a mask has 2, 4, 8 or 16 lanes, but this one has {lanes}");
    let mut mask = [0; 16];
    for (position, (word, bytes)) in words.into_iter().zip(mask.chunks_mut(16 / lanes)).enumerate() {
        match (word, word.parse::<usize>()) {
            ("z", _) => bytes.fill(SHUFFLE_ZERO),
            ("_", _) => bytes.fill(SHUFFLE_ANY),
            (_, Ok(lane)) if lane < 2 * lanes => {
                bytes.iter_mut().zip((lane * 16 / lanes) as u8..).for_each(|(entry, source)| *entry = source);
            }
            _ => bail!(
                "lane {position} of the mask is {word:?}: with {lanes} lanes, use 0 to {}, z for zero or _ for any",
                2 * lanes - 1
            ),
        }
    }
    Ok(mask)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_text_is_refused_or_planned() {
        const WORDS: [&str; 16] =
            ["0", "1", "2", "3", "z", "_", "0", "1", "7", "31", "32", "-1", "+2", "é", "18446744073709551616", "["];
        let (mut rng, mut planned) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2000 {
            let (count, choices) = ([2, 4, 8, 16, rng.usize(..20)][rng.usize(..5)], rng.usize(8..=16));
            let word = |_| WORDS[rng.usize(..choices)].to_owned() + [" ", ",", ", ", "\r\n"][rng.usize(..4)];
            if let Ok(mask) = parse_mask(&(0..count).map(word).collect::<String>()) {
                assert!(
                    explain_shuffle(laneway_codegen::Target::parse("x86-64-v2").unwrap(), mask)
                        .unwrap()
                        .contains("cost")
                );
                planned += 1;
            }
        }
        assert!((200..1800).contains(&planned), "{planned}");
    }
}
