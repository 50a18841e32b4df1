//! libtorch's switches for the precision of a GPU's matrix products.

use std::sync::{PoisonError, RwLock};

use crate::{Precision, cuda};

impl Precision {
    /// Queues a step's work under TF32, or with no other training's TF32 in force.
    pub(crate) fn around_step<T>(self, step: impl FnOnce() -> T) -> T {
        static SWITCH: RwLock<()> = RwLock::new(());
        if self != Self::Tf32 {
            let _shared = SWITCH.read().unwrap_or_else(PoisonError::into_inner);
            return step();
        }
        let _alone = SWITCH.write().unwrap_or_else(PoisonError::into_inner);
        switched_on(cuda::credence_swap_tf32, step)
    }

    /// Queues a forward pass, under autocast for bfloat16.
    pub(crate) fn around_forward<T>(self, forward: impl FnOnce() -> T) -> T {
        if self == Self::Bf16 { switched_on(cuda::credence_swap_bf16, forward) } else { forward() }
    }
}

/// Runs `body` with a switch on, and puts the switch back even after a panic.
fn switched_on<T>(swap: extern "C" fn(bool) -> bool, body: impl FnOnce() -> T) -> T {
    struct Restore(extern "C" fn(bool) -> bool, bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            self.0(self.1);
        }
    }
    let _restore = Restore(swap, swap(true));
    body()
}
