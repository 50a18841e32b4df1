//! Running a loop with the widest instructions that the processor has.

/// Compiles `work` once for each instruction set, as far as it is inlined.
///
/// The bound matters: a closure handed straight to pulp may be `FnMut`, and is then called through
/// a shim that is not inlined, which silently leaves it with the baseline's instructions.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}
