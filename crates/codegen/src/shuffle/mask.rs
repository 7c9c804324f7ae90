//! The mask of a 128-bit shuffle.

use std::fmt;

use crate::ir::{Function, Inst};
pub(crate) use crate::ir::{SHUFFLE_ANY as ANY, SHUFFLE_ZERO as ZERO};

/// One bit for each byte of a 128-bit vector.
pub(crate) type ByteSet = u16;
pub(crate) const ALL_BYTES: ByteSet = ByteSet::MAX;

/// For each byte of a vector, the byte of two inputs that it is (0 to 31), [`ZERO`] or [`ANY`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mask(pub [u8; 16]);

impl Mask {
    pub const OPEN: Mask = Mask([ANY; 16]);
    pub const ZEROS: Mask = Mask([ZERO; 16]);

    #[inline]
    pub fn from_fn(entry: impl FnMut(usize) -> u8) -> Mask {
        Mask(std::array::from_fn(entry))
    }

    /// The mask whose lanes of `bytes` bytes are those that `source` names. The second input's lanes follow the
    /// first's, and `None` is zero.
    #[inline]
    pub fn of_lanes(bytes: usize, source: impl Fn(usize) -> Option<usize>) -> Mask {
        let rank = bytes.trailing_zeros();
        Mask::from_fn(|byte| source(byte >> rank).map_or(ZERO, |lane| (lane << rank | byte & (bytes - 1)) as u8))
    }

    /// The first or the second input, unchanged.
    pub fn input(input: usize) -> Mask {
        Mask::from_fn(|byte| (16 * input + byte) as u8)
    }

    /// What the mask of a shuffle of any width does in each 128-bit part, if that is the same in all.
    pub fn of_parts(entries: &[u8]) -> Option<Mask> {
        let mut mask = Mask::OPEN;
        for (position, &entry) in entries.iter().enumerate() {
            let (input, byte) = (usize::from(entry) / entries.len(), usize::from(entry) % entries.len());
            let entry = match entry {
                ZERO | ANY => entry,
                _ if byte / 16 == position / 16 => (16 * input + byte % 16) as u8,
                _ => return None,
            };
            mask.require(position % 16, entry)?;
        }
        Some(mask)
    }

    /// The same for a shuffle instruction. If that reads one value, the mask names only the first input.
    pub fn of_inst(func: &Function, shuffle: &Inst) -> Option<Mask> {
        let mask = Mask::of_parts(func.bytes(shuffle))?;
        Some(if shuffle.args[0] == shuffle.args[1] { mask.on_one_input() } else { mask })
    }

    /// Fixes an entry, unless it is already something else.
    #[inline]
    pub fn require(&mut self, byte: usize, entry: u8) -> Option<()> {
        let old = self.0[byte];
        self.0[byte] &= entry;
        (old == ANY || entry == ANY || old == entry).then_some(())
    }

    /// The bytes whose position and entry pass `test`.
    #[inline]
    pub fn bytes_where(&self, test: impl Fn(u8, u8) -> bool) -> ByteSet {
        (0..16).fold(0, |set, byte| set | ByteSet::from(test(byte, self.0[usize::from(byte)])) << byte)
    }

    pub fn reads(&self, input: usize) -> bool {
        self.0.iter().any(|&entry| usize::from(entry) / 16 == input)
    }

    /// Whether a vector that holds `value` serves for this mask.
    #[inline]
    pub fn accepts(&self, value: &Mask) -> bool {
        self.0.iter().zip(value.0).all(|(&wanted, found)| wanted == ANY || wanted == found)
    }

    /// This mask with `source` in place of each entry that names a byte.
    #[inline]
    pub fn map_sources(&self, source: impl Fn(u8) -> u8) -> Mask {
        Mask(self.0.map(|entry| if entry < ZERO { source(entry) } else { entry }))
    }

    /// The same shuffle, for inputs in the other order.
    pub fn exchanged(&self) -> Mask {
        self.map_sources(|entry| entry ^ 16)
    }

    /// The same shuffle, for two equal inputs.
    pub fn on_one_input(&self) -> Mask {
        self.map_sources(|entry| entry % 16)
    }

    /// What a lane of `bytes` bytes is as a whole: a lane of the inputs, [`ZERO`] or [`ANY`].
    #[inline]
    pub fn lane(&self, bytes: usize, lane: usize) -> Option<u8> {
        let mut whole = ANY;
        for (offset, &entry) in self.0[lane * bytes..][..bytes].iter().enumerate() {
            let source = match entry {
                ANY => continue,
                ZERO => ZERO,
                _ if usize::from(entry) & (bytes - 1) == offset => entry >> bytes.trailing_zeros(),
                _ => return None,
            };
            if whole != ANY && whole != source {
                return None;
            }
            whole = source;
        }
        Some(whole)
    }

    /// Whether the mask moves only whole lanes of `bytes` bytes.
    #[inline]
    pub fn has_lanes_of(&self, bytes: usize) -> bool {
        bytes == 1 || (0..16 >> bytes.trailing_zeros()).all(|lane| self.lane(bytes, lane).is_some())
    }

    /// The bytes of the widest lanes that express the mask, at most 8.
    pub fn widest_lane(&self) -> usize {
        [2, 4, 8].into_iter().take_while(|&bytes| self.has_lanes_of(bytes)).last().unwrap_or(1)
    }
}

/// Shows the mask in its widest lanes.
impl fmt::Display for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = self.widest_lane();
        let lanes = (0..16 / bytes).filter_map(|lane| self.lane(bytes, lane)).map(|lane| match lane {
            ANY => "_".into(),
            ZERO => "z".into(),
            _ => lane.to_string(),
        });
        write!(f, "[{}]", lanes.collect::<Vec<_>>().join(" "))
    }
}

/// The bytes of one lane of `bytes` bytes.
#[inline]
pub(crate) fn lane_bytes(bytes: usize, lane: usize) -> ByteSet {
    ALL_BYTES >> (16 - bytes) << (lane * bytes)
}

/// The bytes of those lanes of `lane` bytes that lie wholly in `set`.
#[inline]
pub(crate) fn whole_lanes(mut set: ByteSet, lane: usize) -> ByteSet {
    for (step, low) in [(1, 0x5555), (2, 0x3333), (4, 0x0f0f), (8, 0x00ff)] {
        if step < lane {
            set &= (set & low) << step | (set >> step) & low;
        }
    }
    set
}

/// The bytes of those lanes of `lane` bytes that have a byte in `set`.
#[inline]
pub(crate) fn touched_lanes(set: ByteSet, lane: usize) -> ByteSet {
    !whole_lanes(!set, lane)
}

/// The positions of the set bits, lowest first.
#[inline]
pub(crate) fn members(set: impl Into<u64>) -> impl Iterator<Item = usize> {
    let mut set = set.into();
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}
