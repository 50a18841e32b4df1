//! The choice of instruction set.

use std::sync::LazyLock;

use pulp::Arch;

/// Calls `$kernel::<S, WIDTH, ..>(.., start)` for strips of at most `$widest` of `$count` vectors.
macro_rules! for_strips {
    ($count:expr, $widest:expr, $kernel:ident $(<$more:ident>)? ($($argument:expr),*)) => {
        for start in (0..$count).step_by($widest) {
            match ($count - start).min($widest) {
                1 => $kernel::<S, 1 $(, $more)?>($($argument,)* start),
                2 => $kernel::<S, 2 $(, $more)?>($($argument,)* start),
                3 => $kernel::<S, 3 $(, $more)?>($($argument,)* start),
                _ => $kernel::<S, 4 $(, $more)?>($($argument,)* start),
            }
        }
    };
}
pub(crate) use for_strips;

/// Runs `body`, which should be marked `#[inline(always)]`, compiled for the widest vectors that
/// the CPU has.
// A closure that could run twice would be called through a wrapper, which is not inlined and so
// keeps the narrowest vectors. The bound makes it one that cannot.
#[inline(always)]
pub fn vectorised<T>(body: impl FnOnce() -> T) -> T {
    arch().dispatch(body)
}

/// The widest instruction set that the CPU has, or AVX2 if `CREDENCE_SIMD` is `avx2`.
#[inline]
pub(crate) fn arch() -> Arch {
    static CHOSEN: LazyLock<Arch> = LazyLock::new(|| {
        #[cfg(target_arch = "x86_64")]
        if std::env::var_os("CREDENCE_SIMD").is_some_and(|name| name == "avx2")
            && let Some(avx2) = pulp::x86::V3::try_new()
        {
            return Arch::V3(avx2);
        }
        Arch::new()
    });
    *CHOSEN
}
