//! Running each network once where one loss needs its output several times.
//!
//! What is remembered lasts only for one call, in which no weight changes.

use std::cell::RefCell;

use tch::Tensor;

use crate::Result;

struct Entry {
    key: Vec<i64>,
    /// Kept alive, so that no other tensor takes their addresses.
    _inputs: Vec<Tensor>,
    outputs: Vec<Tensor>,
}

thread_local! {
    static MEMO: RefCell<Option<Vec<Entry>>> = const { RefCell::new(None) };
}

/// Remembers results while `body` runs.
pub(super) fn within<T>(body: impl FnOnce() -> T) -> T {
    struct Restore(Option<Vec<Entry>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            MEMO.set(self.0.take());
        }
    }
    let _restore = Restore(MEMO.replace(Some(Vec::new())));
    body()
}

/// What `compute` gives, or gave for the same `owner` and the very same `inputs`.
pub(super) fn recall<T>(
    owner: &T,
    rows: usize,
    inputs: &[&Tensor],
    compute: impl FnOnce() -> Result<Vec<Tensor>>,
) -> Result<Vec<Tensor>> {
    if MEMO.with_borrow(Option::is_none) {
        return compute();
    }
    let mut key = vec![std::ptr::from_ref(owner).addr() as i64, rows as i64];
    for input in inputs {
        key.extend([input.data_ptr().addr() as i64, input.requires_grad().into()]);
        key.extend(input.size().into_iter().chain(input.stride()));
    }
    let share = |all: &[Tensor]| all.iter().map(Tensor::shallow_clone).collect::<Vec<_>>();
    let known = MEMO.with_borrow(|memo| {
        memo.iter().flatten().find(|entry| entry.key == key).map(|entry| share(&entry.outputs))
    });
    if let Some(outputs) = known {
        return Ok(outputs);
    }
    let outputs = compute()?;
    let _inputs = inputs.iter().map(|input| input.shallow_clone()).collect();
    let entry = Entry { key, _inputs, outputs: share(&outputs) };
    MEMO.with_borrow_mut(|memo| memo.as_mut().map(|memo| memo.push(entry)));
    Ok(outputs)
}
