//! Parallel work whose results are used in order, with few of them held at a time.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Runs `work` on each of `items`, on up to `threads` of rayon's threads, and hands the results
/// to `sink` in the items' order. The error returned is the first in that order.
///
/// No worker waits for another: one that finds nothing to do ends, and another is started once there
/// is work. So all three may themselves use rayon, whose threads take up other tasks as they wait.
pub(crate) fn in_order<I: Iterator + Send, O: Send, E: Send>(
    threads: usize,
    items: I,
    work: impl Fn(I::Item) -> Result<O, E> + Sync,
    mut sink: impl FnMut(O) -> Result<(), E> + Send,
) -> Result<(), E> {
    let threads = threads.min(items.size_hint().1.unwrap_or(usize::MAX));
    if threads <= 1 {
        return items.map(work).try_for_each(|result| sink(result?));
    }
    let (items, ready) = (Some(items), BTreeMap::new());
    let state = State { items, ready, started: 0, finished: 0, workers: 1, failure: None };
    let pipeline = Pipeline { state: Mutex::new(state), threads, work, sink: Mutex::new(sink) };
    rayon::in_place_scope(|scope| pipeline.run(scope));
    lock(&pipeline.state).failure.take().map_or(Ok(()), Err)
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

struct Pipeline<I, O, E, W, S> {
    state: Mutex<State<I, O, E>>,
    threads: usize,
    work: W,
    sink: Mutex<S>,
}

struct State<I, O, E> {
    /// `None` while a worker takes an item, and after the last.
    items: Option<I>,
    ready: BTreeMap<usize, Result<O, E>>,
    /// How many items have been taken, and how many results the sink has dealt with.
    started: usize,
    finished: usize,
    workers: usize,
    failure: Option<E>,
}

impl<I, O, E, W, S> Pipeline<I, O, E, W, S>
where
    I: Iterator + Send,
    O: Send,
    E: Send,
    W: Fn(I::Item) -> Result<O, E> + Sync,
    S: FnMut(O) -> Result<(), E> + Send,
{
    /// One worker. After a panic one result never comes, so the others soon run out of room and end.
    fn run<'a>(&'a self, scope: &rayon::Scope<'a>) {
        let mut state = lock(&self.state);
        while self.has_room(&state)
            && let Some(mut items) = state.items.take()
        {
            let index = state.started;
            state.started += 1;
            drop(state);
            let item = items.next();
            state = lock(&self.state);
            let Some(item) = item else { break };
            state.items = Some(items);
            self.add_worker(state, scope);

            let result = (self.work)(item);
            state = lock(&self.state);
            state.ready.insert(index, result);
            // Only one worker at a time can find the result that is due.
            while let State { ready, finished, .. } = &mut *state
                && let Some(result) = ready.remove(finished)
            {
                self.add_worker(state, scope);
                let outcome = result.and_then(|result| lock(&self.sink)(result));
                state = lock(&self.state);
                match outcome {
                    Ok(()) => state.finished += 1,
                    Err(error) => state.failure = Some(error),
                }
            }
        }
        state.workers -= 1;
    }

    /// Releases `state`, and starts another worker if that would find an item.
    fn add_worker<'a>(&'a self, mut state: MutexGuard<State<I, O, E>>, scope: &rayon::Scope<'a>) {
        if state.workers < self.threads && state.items.is_some() && self.has_room(&state) {
            state.workers += 1;
            drop(state);
            scope.spawn(|scope| self.run(scope));
        }
    }

    fn has_room(&self, state: &State<I, O, E>) -> bool {
        state.failure.is_none() && state.started - state.finished < self.threads * HELD_PER_THREAD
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
    fn items_work_and_sink_may_use_rayon() {
        use rayon::prelude::*;
        let sum = |end: usize| (0..end).into_par_iter().sum::<usize>();
        for threads in [2, 3, 8] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let mut total = 0;
            let sink = |item| {
                total += item + sum(100);
                Ok::<_, ()>(())
            };
            let items = (0..2000).map(|_| sum(5));
            pool.install(|| in_order(threads, items, |item| Ok(sum(item)), sink)).unwrap();
            assert_eq!(total, 2000 * (45 + 4950));
        }
    }

    #[test]
    #[should_panic(expected = "item 3")]
    fn a_panic_ends_the_work() {
        let work = |item: usize| if item == 3 { panic!("item 3") } else { Ok::<_, ()>(item) };
        in_order(2, 0.., work, |_| Ok(())).unwrap();
    }
}
