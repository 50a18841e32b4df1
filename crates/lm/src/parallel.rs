//! Parallel work whose results are used in order, with few of them held at a time.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Runs `work` on each of `items`, on up to `threads` of rayon's threads, and hands the results
/// to `sink` in the items' order. The error returned is the first in that order.
///
/// Workers wait for one another, so none of the three may itself use rayon.
pub(crate) fn in_order<I, O: Send, E: Send>(
    threads: usize,
    items: impl Iterator<Item = I> + Send,
    work: impl Fn(I) -> Result<O, E> + Sync,
    mut sink: impl FnMut(O) -> Result<(), E> + Send,
) -> Result<(), E> {
    let threads = threads.min(items.size_hint().1.unwrap_or(usize::MAX));
    if threads <= 1 {
        return items.map(work).try_for_each(|result| sink(result?));
    }
    let items = Mutex::new(items.enumerate().fuse());
    let sink = Mutex::new(sink);
    let queue = Queue {
        state: Mutex::new(State { ready: BTreeMap::new(), next: 0, held: 0, stopped: false }),
        room: Condvar::new(),
    };
    let failure = Mutex::new(None);
    let worker = || {
        let _stop = StopOnPanic(&queue);
        while queue.reserve(threads * HELD_PER_THREAD) {
            let Some((index, item)) = lock(&items).next() else {
                return queue.update(|state| state.held -= 1);
            };
            let result = work(item);
            lock(&queue.state).ready.insert(index, result);
            // Only one worker at a time can find the result that is due.
            while let Some(result) = queue.take_due() {
                if let Err(error) = result.and_then(|result| lock(&sink)(result)) {
                    *lock(&failure) = Some(error);
                    return queue.update(|state| state.stopped = true);
                }
                queue.update(|state| (state.next, state.held) = (state.next + 1, state.held - 1));
            }
        }
    };
    rayon::in_place_scope(|scope| {
        (1..threads).for_each(|_| scope.spawn(|_| worker()));
        worker();
    });
    lock(&failure).take().map_or(Ok(()), Err)
}

/// How many items for each thread may be under way or waiting for their turn.
pub(crate) const HELD_PER_THREAD: usize = 2;

/// `range`, cut into pieces of `size`.
pub(crate) fn pieces(
    range: Range<usize>,
    size: usize,
) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + Send {
    let end = range.end;
    range.step_by(size).map(move |start| start..end.min(start + size))
}

/// Locks `mutex` even if its last holder panicked: that panic reaches the caller by itself.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Queue<R> {
    state: Mutex<State<R>>,
    room: Condvar,
}

struct State<R> {
    ready: BTreeMap<usize, R>,
    /// The index of the result that the sink is due to get.
    next: usize,
    held: usize,
    stopped: bool,
}

impl<R> Queue<R> {
    /// Waits until one more item may be started. False if the work has stopped.
    fn reserve(&self, limit: usize) -> bool {
        let full = |state: &mut State<R>| state.held >= limit && !state.stopped;
        let waited = self.room.wait_while(lock(&self.state), full);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        state.held += 1;
        !state.stopped
    }

    fn take_due(&self) -> Option<R> {
        let mut state = lock(&self.state);
        let next = state.next;
        state.ready.remove(&next)
    }

    fn update(&self, change: impl FnOnce(&mut State<R>)) {
        change(&mut lock(&self.state));
        self.room.notify_all();
    }
}

/// Without it, the other workers would wait for ever for a result that a panic has lost.
struct StopOnPanic<'a, R>(&'a Queue<R>);

impl<R> Drop for StopOnPanic<'_, R> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.update(|state| state.stopped = true);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_arrive_in_order_up_to_the_first_error() {
        let mut seen = Vec::new();
        let work = |item: usize| if item % 700 == 699 { Err(item) } else { Ok(item) };
        let result = in_order(4, 0..5000, work, |item| {
            seen.push(item);
            Ok(())
        });
        assert_eq!(result, Err(699));
        assert!(seen.into_iter().eq(0..699));
    }

    #[test]
    #[should_panic(expected = "item 3")]
    fn a_panic_ends_the_work() {
        let work = |item: usize| if item == 3 { panic!("item 3") } else { Ok::<_, ()>(item) };
        in_order(2, 0.., work, |_| Ok(())).unwrap();
    }
}
