//! An array that lives in memory while there is room, and otherwise in a temporary file.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use super::{Budget, Buffer};
use crate::Result;
use crate::parallel::lock;

pub(crate) struct Column<T> {
    place: Place<T>,
    len: usize,
    /// What the budget has been charged for this column.
    charged: usize,
    budget: Arc<Budget>,
}

enum Place<T> {
    Memory(Buffer<T>),
    /// The file has no name, so not even a kill leaves it behind.
    Disk(Mutex<File>),
}

impl<T: Pod> Column<T> {
    /// An empty column, with room for the `expected` number of items.
    pub fn new(budget: &Arc<Budget>, expected: usize) -> Result<Self> {
        let place = Place::Memory(Buffer::zeroed(0)?);
        let mut column = Self { place, len: 0, charged: 0, budget: budget.clone() };
        column.reserve(expected)?;
        Ok(column)
    }

    pub fn from_slice(budget: &Arc<Budget>, items: &[T]) -> Result<Self> {
        let mut column = Self::new(budget, items.len())?;
        column.append(items)?;
        Ok(column)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn append(&mut self, items: &[T]) -> Result<()> {
        self.write(self.len, items)
    }

    /// Puts `items` at `start`, which may lie past the end.
    pub fn write(&mut self, start: usize, items: &[T]) -> Result<()> {
        self.budget.stop.check()?;
        let end = start + items.len();
        self.reserve(end)?;
        self.len = self.len.max(end);
        match &mut self.place {
            Place::Memory(buffer) => buffer[start..end].copy_from_slice(items),
            Place::Disk(file) => {
                let mut file = lock(file);
                file.seek(Self::position(start))
                    .and_then(|_| file.write_all(bytemuck::cast_slice(items)))
                    .map_err(|cause| self.budget.spill_error(cause))?;
            }
        }
        Ok(())
    }

    pub fn read(&self, range: Range<usize>) -> Result<Cow<'_, [T]>> {
        debug_assert!(range.end <= self.len);
        self.budget.stop.check()?;
        if let Place::Memory(buffer) = &self.place {
            return Ok(Cow::Borrowed(&buffer[range]));
        }
        let mut items = vec![T::zeroed(); range.len()];
        self.read_into(range.start, &mut items)?;
        Ok(Cow::Owned(items))
    }

    /// Like [`read`](Self::read), for a range so large that the allocator must not keep its
    /// memory afterwards.
    pub fn load(&self, range: Range<usize>) -> Result<Loaded<'_, T>> {
        if let Place::Memory(buffer) = &self.place {
            return Ok(Loaded::Borrowed(&buffer[range]));
        }
        let mut items = Buffer::zeroed(range.len())?;
        self.read_into(range.start, &mut items)?;
        Ok(Loaded::Copied(items))
    }

    fn read_into(&self, start: usize, items: &mut [T]) -> Result<()> {
        match &self.place {
            Place::Memory(buffer) => items.copy_from_slice(&buffer[start..start + items.len()]),
            Place::Disk(file) => {
                let mut file = lock(file);
                file.seek(Self::position(start))
                    .and_then(|_| file.read_exact(bytemuck::cast_slice_mut(items)))
                    .map_err(|cause| self.budget.spill_error(cause))?;
            }
        }
        Ok(())
    }

    /// All items of a column whose budget is [unlimited](Budget::unlimited).
    pub fn in_memory(&mut self) -> &mut [T] {
        match &mut self.place {
            Place::Memory(buffer) => &mut buffer[..self.len],
            Place::Disk(_) => unreachable!("an unlimited budget moves nothing to disk"),
        }
    }

    pub fn get(&self, index: usize) -> Result<T> {
        Ok(self.read(index..index + 1)?[0])
    }

    /// The first index in `range` whose item fails `before`, which holds up to there.
    pub fn partition_point(
        &self,
        range: Range<usize>,
        before: impl Fn(T) -> bool,
    ) -> Result<usize> {
        let Range { start: mut low, end: mut high } = range;
        while low < high {
            let middle = low.midpoint(high);
            if before(self.get(middle)?) { low = middle + 1 } else { high = middle }
        }
        Ok(low)
    }

    /// A reader that fetches `window` items at a time.
    pub fn reader(&self, window: usize) -> Reader<'_, T> {
        Reader { column: self, window, start: 0, items: Cow::Borrowed(&[]) }
    }

    /// Grows the column's memory to `len` items, or moves it to disk if the budget is spent.
    fn reserve(&mut self, len: usize) -> Result<()> {
        let Place::Memory(old) = &self.place else { return Ok(()) };
        let capacity = if len > old.len() { len.max(2 * old.len()) } else { 0 };
        let more = capacity * size_of::<T>();
        self.budget.charge(more);
        self.charged += more;
        let held = if self.budget.overdrawn() {
            let mut file = tempfile::tempfile_in(&self.budget.folder)
                .map_err(|cause| self.budget.spill_error(cause))?;
            file.write_all(bytemuck::cast_slice(&old[..self.len]))
                .map_err(|cause| self.budget.spill_error(cause))?;
            self.place = Place::Disk(Mutex::new(file));
            0
        } else if capacity > 0 {
            let mut new = Buffer::zeroed(capacity)?;
            new[..self.len].copy_from_slice(&old[..self.len]);
            self.place = Place::Memory(new);
            more
        } else {
            self.charged
        };
        self.budget.refund(std::mem::replace(&mut self.charged, held) - held);
        Ok(())
    }

    fn position(index: usize) -> SeekFrom {
        SeekFrom::Start((index * size_of::<T>()) as u64)
    }
}

impl<T> Drop for Column<T> {
    fn drop(&mut self) {
        self.budget.refund(self.charged);
    }
}

/// A large range of a column.
pub(crate) enum Loaded<'a, T> {
    Borrowed(&'a [T]),
    Copied(Buffer<T>),
}

impl<T: Pod> std::ops::Deref for Loaded<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Borrowed(items) => items,
            Self::Copied(items) => items,
        }
    }
}

/// Single items of a column, cheap as long as the indices rise.
pub(crate) struct Reader<'a, T: Clone> {
    column: &'a Column<T>,
    window: usize,
    start: usize,
    items: Cow<'a, [T]>,
}

impl<T: Pod> Reader<'_, T> {
    #[inline]
    pub fn get(&mut self, index: usize) -> Result<T> {
        match self.items.get(index.wrapping_sub(self.start)) {
            Some(&item) => Ok(item),
            None => self.fetch(index),
        }
    }

    #[cold]
    fn fetch(&mut self, index: usize) -> Result<T> {
        self.start = index;
        self.items = self.column.read(index..self.column.len.min(index + self.window))?;
        Ok(self.items[0])
    }
}
