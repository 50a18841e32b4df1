//! Laying an [`Estimate`] out as a binary model, from the first byte to the last.

use std::borrow::Cow;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use super::format::{Header, Sections};
use super::quantised::QuantisedLevel;
use super::table::{Shape, Siblings, WINDOW};
use crate::parallel::{in_order, pieces};
use crate::storage::{Buffer, Column};
use crate::trie::{Families, NONE};
use crate::vocabulary::Keys;
use crate::{Error, Estimate, Model, Result, Stage};

pub(crate) struct Layout<'a> {
    estimate: &'a Estimate,
    header: Header,
    /// For each order, the slot of each n-gram's first child, and the end of the last.
    first_children: Vec<Column<u32>>,
    /// In place of those, if the model is quantised.
    quantised: Vec<QuantisedLevel<'a>>,
}

impl<'a> Layout<'a> {
    /// Works out how many slots each family takes.
    pub fn new(estimate: &'a Estimate) -> Result<Self> {
        let Estimate { info, vocabulary, layers, budget, .. } = estimate;
        let mut slots = vec![vocabulary.len() as u32];
        let (mut first_children, mut quantised) = (Vec::new(), Vec::new());
        if let Some(bits) = info.bits {
            let level = |depth| QuantisedLevel::new(estimate, depth, bits);
            quantised = (0..info.order()).map(level).collect::<Result<_>>()?;
            slots = info.ngrams.iter().map(|&count| count as u32).collect();
        }
        for level in layers[slots.len()..].iter().map(|layer| &layer.level) {
            let mut starts = Column::new(budget, level.parents() + 1)?;
            let mut end = 0;
            in_order(
                budget.threads(),
                level.families(budget.piece_items())?.into_iter(),
                |families| {
                    let keys = level.keys.read(families.children.clone())?;
                    let room = |children: Range<usize>| room_for(&keys[children], vocabulary.keys);
                    Ok(families.ranges(level)?.into_iter().map(room).collect())
                },
                |mut rooms: Vec<u32>| {
                    for room in &mut rooms {
                        end += std::mem::replace(room, end);
                    }
                    starts.append(&rooms)
                },
            )?;
            starts.append(&[end])?;
            slots.push(end);
            first_children.push(starts);
        }
        let lexicon = &vocabulary.lexicon;
        let (word_bytes, word_slots) =
            (lexicon.bytes.len() as u32, (lexicon.slots.len() / 4) as u32);
        let widths = quantised.iter().map(|level| level.widths).collect();
        let header = Header { info: info.clone(), word_bytes, word_slots, slots, widths };
        Ok(Self { estimate, header, first_children, quantised })
    }

    pub fn file_bytes(&self) -> usize {
        self.sections().file_bytes
    }

    pub fn into_model(self) -> Result<Model> {
        let path = Path::new("the model in memory");
        let mut file = Buffer::<u8>::zeroed(self.file_bytes())?;
        self.write(&mut &mut file[..], path)?;
        Model::from_binary(file.into_bytes(), path)
    }

    pub fn write(&self, output: &mut (dyn Write + Send), path: &Path) -> Result<()> {
        let sections = self.sections();
        let mut file = Sink {
            output,
            path,
            layout: self,
            total: sections.file_bytes,
            written: 0,
            checksum: Default::default(),
        };
        file.write(&self.header.encode())?;
        let lexicon = &self.estimate.vocabulary.lexicon;
        for (section, bytes) in
            sections.vocabulary.iter().zip([&lexicon.bytes, &lexicon.starts, &lexicon.slots])
        {
            file.pad_to(section.start)?;
            file.write(bytes)?;
        }
        for (depth, section) in sections.tables.iter().enumerate() {
            file.pad_to(section.start)?;
            match self.quantised.get(depth) {
                Some(level) => level.write(|bytes| file.write(bytes))?,
                None => self.write_table(depth, &mut file)?,
            }
            file.pad_to(section.end)?;
        }
        file.write(&file.checksum.clone().finalize().to_le_bytes())
    }

    fn sections(&self) -> Sections {
        self.header.sections(self.header.encode().len())
    }

    fn write_table(&self, depth: usize, file: &mut Sink) -> Result<()> {
        let (level, budget) = (&self.estimate.layers[depth].level, &self.estimate.budget);
        let parts = if depth == 0 {
            let whole = |children| Families { parents: 0..0, children };
            pieces(0..level.len(), budget.piece_items()).map(whole).collect()
        } else {
            level.families(budget.piece_items())?
        };
        let shape = self.header.shape(depth);
        // The slots that do not fill a block yet.
        let (mut tags, mut records) = (Vec::new(), Vec::new());
        let mut add = |more: Slots| {
            tags.extend_from_slice(more.tags.as_flattened());
            records.extend_from_slice(&more.records);
            file.write(&shape.take_blocks(&mut tags, &mut records))
        };
        // A part is one piece unless it is one huge family, which is never held whole as records.
        let size = budget.piece_items();
        in_order(
            budget.threads_for(&parts),
            parts.iter(),
            |part| {
                let placed = self.place_part(depth, part)?;
                Ok((self.encode(&placed, 0..placed.keys.len().min(size))?, placed))
            },
            |(first, placed)| {
                add(first)?;
                let mut rest = pieces(size..placed.keys.len(), size);
                rest.try_for_each(|piece| add(self.encode(&placed, piece)?))
            },
        )?;

        // Gaps fill the last block. The first of them says where the last n-gram's children end.
        let end = self.header.child_slots(depth);
        let gaps = (WINDOW - self.header.slots[depth] % WINDOW) as usize;
        let gap = &shape.encode(NONE, 0.0, 0.0, end)[..shape.stride()];
        add(Slots { tags: vec![GAP_TAG; gaps], records: gap.repeat(gaps) })
    }

    fn place_part(&self, depth: usize, part: &Families) -> Result<Placed<'_>> {
        let keys = self.estimate.layers[depth].level.keys.read(part.children.clone())?;
        let (slots, end) = self.slots(depth, part, &keys)?;
        Ok(Placed { depth, first: part.children.start, keys, slots, end })
    }

    /// A `piece` of the n-grams, with the gaps before each, and after the last of all.
    fn encode(&self, placed: &Placed, piece: Range<usize>) -> Result<Slots> {
        let (depth, keys, slots) =
            (placed.depth, &placed.keys[piece.clone()], &placed.slots[piece.clone()]);
        let after =
            |count: usize| placed.slots[..count].last().map_or(0, |&slot| slot as usize + 1);
        let start = after(piece.start);
        let end =
            if piece.end == placed.keys.len() { placed.end } else { after(piece.end) } - start;
        let layer = &self.estimate.layers[depth];
        let ngrams = placed.first + piece.start..placed.first + piece.end;
        let (probs, backoffs) =
            (layer.log10_probs.read(ngrams.clone())?, layer.backoffs(ngrams.clone())?);
        let first_children = match self.first_children.get(depth) {
            Some(column) => column.read(ngrams.start..ngrams.end + 1)?,
            None => Default::default(),
        };
        let first_child = |index: usize| first_children.get(index).copied().unwrap_or(0);

        // Records are written 16 bytes at a time, each over the spare bytes of the one before.
        let shape: Shape = self.header.shape(depth);
        let mut records = vec![0; end * shape.stride() + 16];
        let mut put = |slot: usize, record: [u8; 16]| {
            records[slot * shape.stride()..][..16].copy_from_slice(&record);
        };
        let gap = |before: usize| shape.encode(NONE, 0.0, 0.0, first_child(before));
        let (mut tags, mut next) = (vec![GAP_TAG; end], 0);
        for (index, slot) in slots.iter().map(|&slot| slot as usize - start).enumerate() {
            (next..slot).for_each(|slot| put(slot, gap(index)));
            let backoff = backoffs.get(index).copied().unwrap_or(0.0);
            put(slot, shape.encode(keys[index], probs[index], backoff, first_child(index)));
            tags[slot] = (keys[index] as u16).to_le_bytes();
            next = slot + 1;
        }
        (next..end).for_each(|slot| put(slot, gap(keys.len())));
        records.truncate(end * shape.stride());
        Ok(Slots { tags, records })
    }

    /// The slot of each child of `part`, counted from its first, and the number of its slots.
    fn slots(&self, depth: usize, part: &Families, keys: &[u32]) -> Result<(Vec<u32>, usize)> {
        let mut slots = Vec::with_capacity(keys.len());
        let mut gaps = 0;
        if let Some(below) = depth.checked_sub(1) {
            let bounds = part.parents.start..part.parents.end + 1;
            let starts = self.estimate.layers[depth].level.starts.read(bounds.clone())?;
            let first_slots = self.first_children[below].read(bounds)?;
            for (&[first, end], &[start, stop]) in
                starts.array_windows().zip(first_slots.array_windows())
            {
                let family = Siblings { start: start - first_slots[0], len: stop - start };
                if family.len > WINDOW {
                    let children = (first - starts[0]) as usize..(end - starts[0]) as usize;
                    slots.extend(slots.len() as u32 + gaps..family.start);
                    slots.extend(
                        place(&keys[children], family, self.estimate.vocabulary.keys)
                            .map(|(slot, _)| slot),
                    );
                    gaps += family.len - (end - first);
                }
            }
        }
        let end = keys.len() as u32 + gaps;
        slots.extend(slots.len() as u32 + gaps..end);
        Ok((slots, end as usize))
    }
}

/// The n-grams of a part, from the `first` of their level on, with their slots.
struct Placed<'a> {
    depth: usize,
    first: usize,
    keys: Cow<'a, [u32]>,
    /// Counted from the part's first slot, as is the `end` of them.
    slots: Vec<u32>,
    end: usize,
}

/// Some slots in a row.
struct Slots {
    tags: Vec<[u8; 2]>,
    records: Vec<u8>,
}

const GAP_TAG: [u8; 2] = [0xff; 2];

/// How many slots a family with these keys takes: few, but enough to keep each in its window.
#[inline]
fn room_for(keys: &[u32], scramble: Keys) -> u32 {
    let count = keys.len() as u32;
    if count <= WINDOW {
        return count;
    }
    // Chance crowds the keys of a larger family more, so the search starts with more gaps.
    let fewest = count + count / 64 * count.ilog2().saturating_sub(5);
    let mut lengths =
        (fewest | 1..2 * count).step_by((count as usize / 24 + 1).next_multiple_of(2));
    let fits = |&len: &u32| {
        place(keys, Siblings { start: 0, len }, scramble)
            .all(|(slot, window)| slot - window < WINDOW)
    };
    lengths.find(fits).unwrap_or(count.next_multiple_of(2))
}

/// Each key's slot, the first free one in its window, and the start of that window.
fn place(keys: &[u32], family: Siblings, scramble: Keys) -> impl Iterator<Item = (u32, u32)> {
    let mut free = family.start;
    keys.iter().map(move |&key| {
        let window = if family.is_crowded() { free } else { family.window(scramble.fraction(key)) };
        let slot = free.max(window);
        free = slot + 1;
        (slot, window)
    })
}

struct Sink<'a> {
    output: &'a mut (dyn Write + Send),
    path: &'a Path,
    layout: &'a Layout<'a>,
    total: usize,
    written: usize,
    checksum: crc32fast::Hasher,
}

impl Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.checksum.update(bytes);
        self.written += bytes.len();
        self.layout.estimate.observer.step(Stage::Writing, self.written, self.total);
        self.output.write_all(bytes).map_err(|cause| Error::write(self.path, cause))
    }

    fn pad_to(&mut self, position: usize) -> Result<()> {
        self.write(&vec![0; position - self.written])
    }
}
