//! Links from many n-grams to those of one level: to their suffixes, or to their contexts.
//!
//! Links point all over that lower level, so where it does not fit in memory it is taken one window
//! at a time: the n-grams are dealt out by the window that they point into, served, and collected in
//! their old order. That takes the place of sorting them again.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use crate::parallel::{in_order, pieces};
use crate::storage::{Budget, Buffer, Column, Loaded};
use crate::trie::{Edge, Level, NONE, READ_AHEAD, find_children};
use crate::{Error, Result};

pub(crate) struct Links {
    budget: Arc<Budget>,
    /// The ranges of the lower level that are in memory in turn.
    windows: Vec<Range<usize>>,
    /// Each link's index in the lower level, window by window.
    links: Column<u32>,
    /// Where each window's links start, and where those of the last one end.
    bounds: Vec<usize>,
    /// Each n-gram's window, if there are several.
    window_of: Option<Column<u16>>,
}

/// The n-grams whose links are sought.
pub(crate) trait Upper: Sync {
    fn count(&self) -> usize;

    /// What some of them point to.
    fn edges(&self, ngrams: Range<usize>) -> Result<Vec<Edge>>;

    /// The error for an edge that the lower level does not have.
    fn missing(&self) -> Error;
}

impl Links {
    /// Finds the links. `preceded` gets how many of them point to each n-gram of `lower`.
    pub fn find(
        upper: &impl Upper,
        lower: &Level,
        mut preceded: Option<&mut Column<u32>>,
        budget: &Arc<Budget>,
    ) -> Result<Self> {
        if lower.len() == 0 && upper.count() > 0 {
            return Err(upper.missing());
        }
        let size = budget.array_items(12).max(lower.len().div_ceil(u16::MAX.into()));
        let windows: Vec<_> = pieces(0..lower.len(), size).collect();
        let mut window_of = None;
        let mut dealt = Vec::new();
        if windows.len() > 1 {
            let column = window_of.insert(Column::new(budget, upper.count())?);
            dealt = deal(upper, lower, &windows, column, budget)?;
        }
        let mut dealt = dealt.into_iter();
        let mut links = Column::new(budget, upper.count())?;
        let mut bounds = vec![0];
        for window in &windows {
            let edges = dealt.next();
            let count = edges.as_ref().map_or(upper.count(), Column::len);
            let searched = Window::load(lower, window.clone())?;
            let mut tallies =
                Buffer::<u32>::zeroed(if preceded.is_some() { window.len() } else { 0 })?;
            let tallies = &mut tallies[..];
            in_order(
                budget.threads(),
                pieces(0..count, budget.piece_items()),
                |piece| {
                    let found = match &edges {
                        Some(edges) => searched.find(&edges.read(piece)?),
                        None => searched.find(&upper.edges(piece)?),
                    };
                    found.ok_or_else(|| upper.missing())
                },
                |found| {
                    if !tallies.is_empty() {
                        found.iter().for_each(|&link| tallies[link as usize - window.start] += 1);
                    }
                    links.append(&found)
                },
            )?;
            bounds.push(links.len());
            preceded.as_mut().map_or(Ok(()), |preceded| preceded.append(tallies))?;
        }
        Ok(Self { budget: budget.clone(), windows, links, bounds, window_of })
    }

    /// Runs `body` on the links in the order of their own level.
    pub fn with_links<R>(&self, body: impl FnOnce(&Column<u32>) -> Result<R>) -> Result<R> {
        match &self.window_of {
            Some(window_of) => body(&self.collect(window_of, &self.links)?),
            None => body(&self.links),
        }
    }

    /// The same links, for good.
    pub fn into_links(self) -> Result<Column<u32>> {
        match &self.window_of {
            Some(window_of) => self.collect(window_of, &self.links),
            None => Ok(self.links),
        }
    }

    /// For each n-gram, the item of `values` that it links to.
    pub fn gather<'a>(&'a self, values: &'a Column<f64>) -> Result<Gathered<'a>> {
        let Some(window_of) = &self.window_of else {
            return Ok(Gathered::OnDemand {
                links: &self.links,
                values: values.load(0..values.len())?,
            });
        };
        let mut by_window = Column::new(&self.budget, self.links.len())?;
        for (window, &[start, end]) in self.windows.iter().zip(self.bounds.array_windows()) {
            let values = values.load(window.clone())?;
            in_order(
                self.budget.threads(),
                pieces(start..end, self.budget.piece_items()),
                |piece| Ok(follow(&self.links.read(piece)?, &values, window.start)),
                |found| by_window.append(&found),
            )?;
        }
        Ok(Gathered::Stored(self.collect(window_of, &by_window)?))
    }

    /// Puts items that are in the order of `links` back into the order of their level.
    fn collect<T: Pod>(&self, window_of: &Column<u16>, by_window: &Column<T>) -> Result<Column<T>> {
        let read_ahead = (self.budget.array_items(8) / self.windows.len()).clamp(64, READ_AHEAD);
        let mut sources: Vec<_> =
            self.bounds.iter().map(|&start| (by_window.reader(read_ahead), start)).collect();
        let mut collected = Column::new(&self.budget, by_window.len())?;
        for piece in pieces(0..by_window.len(), self.budget.piece_items()) {
            let mut items = vec![T::zeroed(); piece.len()];
            for (item, &window) in items.iter_mut().zip(window_of.read(piece)?.iter()) {
                let (reader, next) = &mut sources[usize::from(window)];
                *item = reader.get(*next)?;
                *next += 1;
            }
            collected.append(&items)?;
        }
        Ok(collected)
    }
}

/// A value of the lower order for each n-gram.
pub(crate) enum Gathered<'a> {
    Constant(f64),
    OnDemand { links: &'a Column<u32>, values: Loaded<'a, f64> },
    Stored(Column<f64>),
}

impl Gathered<'_> {
    pub fn read(&self, ngrams: Range<usize>) -> Result<Vec<f64>> {
        Ok(match self {
            Self::Constant(value) => vec![*value; ngrams.len()],
            Self::OnDemand { links, values } => follow(&links.read(ngrams)?, values, 0),
            Self::Stored(values) => values.read(ngrams)?.into_owned(),
        })
    }
}

fn follow(links: &[u32], values: &[f64], first: usize) -> Vec<f64> {
    links.iter().map(|&link| values[link as usize - first]).collect()
}

/// The edges of `upper`, in one column for each window.
fn deal(
    upper: &impl Upper,
    lower: &Level,
    windows: &[Range<usize>],
    window_of: &mut Column<u16>,
    budget: &Arc<Budget>,
) -> Result<Vec<Column<Edge>>> {
    let rank = |[parent, key]: Edge| u64::from(parent) << 32 | u64::from(key);
    let first = |window: &Range<usize>| {
        Ok(rank([lower.parent(window.start)? as u32, lower.keys.get(window.start)?]))
    };
    let firsts = windows[1..].iter().map(first).collect::<Result<Vec<_>>>()?;
    let share = upper.count() / windows.len();
    let mut dealt =
        windows.iter().map(|_| Column::new(budget, share)).collect::<Result<Vec<_>>>()?;
    in_order(
        budget.threads(),
        pieces(0..upper.count(), 2 * budget.piece_items()),
        |piece| {
            let mut hands = vec![Vec::new(); windows.len()];
            let hand_out = |edge| {
                let window = firsts.partition_point(|&first| first <= rank(edge));
                hands[window].push(edge);
                window as u16
            };
            let windows: Vec<_> = upper.edges(piece)?.into_iter().map(hand_out).collect();
            Ok((windows, hands))
        },
        |(windows, hands)| {
            window_of.append(&windows)?;
            dealt.iter_mut().zip(hands).try_for_each(|(column, hand)| column.append(&hand))
        },
    )?;
    Ok(dealt)
}

/// A range of a level, in memory.
struct Window<'a> {
    ngrams: Range<u32>,
    first_parent: usize,
    starts: Loaded<'a, u32>,
    keys: Loaded<'a, u32>,
}

impl<'a> Window<'a> {
    fn load(level: &'a Level, ngrams: Range<usize>) -> Result<Self> {
        let first_parent = level.parent(ngrams.start)?;
        let starts = level.starts.load(first_parent..level.parent(ngrams.end - 1)? + 2)?;
        let keys = level.keys.load(ngrams.clone())?;
        Ok(Self { ngrams: ngrams.start as u32..ngrams.end as u32, first_parent, starts, keys })
    }

    /// The index in the level of each of `edges`, if all of them are in this window.
    fn find(&self, edges: &[Edge]) -> Option<Vec<u32>> {
        let (starts, Range { start: first, end }) = (&self.starts[..], self.ngrams.clone());
        // Among unigrams, the key is the index.
        let is_dense = self.keys[0] == first && self.keys[self.keys.len() - 1] == end - 1;
        let is_here = |&[parent, key]: &Edge| {
            (parent as usize == self.first_parent) & (first <= key) & (key < end)
        };
        if starts.len() == 2 && is_dense {
            return edges.iter().all(is_here).then(|| edges.iter().map(|&[_, key]| key).collect());
        }
        let found = find_children(&self.keys, edges, |parent| {
            let parent = (parent as usize).checked_sub(self.first_parent);
            match parent.and_then(|parent| starts.get(parent..parent + 2)) {
                Some(&[start, stop]) => start.max(first) - first..stop.min(end) - first,
                _ => 0..0,
            }
        });
        (!found.contains(&NONE)).then(|| found.into_iter().map(|index| index + first).collect())
    }
}
