//! Shrinks a failure by shrinking the entropy that its module was generated from, so every candidate is valid.

use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(20);

/// `size` gives the size of the module if it still fails. A zero byte makes a generator's simplest choice.
pub fn shrink(mut entropy: Vec<u8>, size: impl Fn(&[u8]) -> Option<usize>) -> Vec<u8> {
    let (start, mut least) = (Instant::now(), size(&entropy).unwrap_or(usize::MAX));
    loop {
        let before = least;
        for len in [1024, 256, 64, 16, 8, 5, 4, 3, 2, 1] {
            for at in (0..entropy.len()).step_by(if len > 8 { len } else { 1 }).rev() {
                for zeros in [0, 1, len] {
                    let end = (at + len).min(entropy.len());
                    let candidate = [&entropy[..at.min(end)], &vec![0; zeros], &entropy[end..]].concat();
                    if start.elapsed() > PATIENCE {
                        return entropy;
                    } else if candidate != entropy
                        && let Some(found) =
                            size(&candidate).filter(|&found| (found, candidate.len()) < (least, entropy.len()))
                    {
                        (entropy, least) = (candidate, found);
                        break;
                    }
                }
            }
        }
        if least == before {
            return entropy;
        }
    }
}
