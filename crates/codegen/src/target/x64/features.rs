//! The CPU features of x86-64, and the levels that name sets of them.

macro_rules! features {
    ($($feature:ident $name:tt $(needs $needs:ident)?,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Feature { $($feature),* }

        pub(crate) static FEATURES: &[FeatureInfo] = &[
            $(FeatureInfo { name: $name, needs: 0 $(| Feature::$needs.bit())? }),*
        ];

        /// The features of the CPU that we run on.
        #[cfg(target_arch = "x86_64")]
        pub(crate) fn detect() -> u64 {
            0 $(| u64::from(std::arch::is_x86_feature_detected!($name)) << Feature::$feature as u32)*
        }
    };
}

use crate::target::FeatureInfo;

// A feature comes after the one that it needs.
features! {
    Sse2 "sse2",
    Sse3 "sse3" needs Sse2,
    Ssse3 "ssse3" needs Sse3,
    Sse41 "sse4.1" needs Ssse3,
    Sse42 "sse4.2" needs Sse41,
    Popcnt "popcnt",
    Avx "avx" needs Sse42,
    Avx2 "avx2" needs Avx,
    Fma "fma" needs Avx,
    Bmi1 "bmi1",
    Bmi2 "bmi2",
    Lzcnt "lzcnt",
    Movbe "movbe",
}

impl Feature {
    pub(crate) const fn bit(self) -> u64 {
        1 << self as u32
    }

    pub(crate) fn name(self) -> &'static str {
        FEATURES[self as usize].name
    }
}

/// Every feature up to and including `last`.
const fn through(last: Feature) -> u64 {
    2 * last.bit() - 1
}

pub(crate) static LEVELS: &[(&str, u64)] =
    &[("x86-64-v2", through(Feature::Popcnt)), ("x86-64-v3", through(Feature::Movbe))];
