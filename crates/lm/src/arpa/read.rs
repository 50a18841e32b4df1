//! Reading ARPA, as any toolkit writes it.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::entries::Entries;
use super::lines::Lines;
use super::{NEVER, NO_MARKERS_COMMENT, TOKENIZER_COMMENT, tokenizer_word};
use crate::assemble::Spilled;
use crate::assemble::rows::{self, Orphans, Row, row};
use crate::error::excerpt;
use crate::estimate::WeightedLevel;
use crate::parallel::in_order;
use crate::storage::{Budget, Column};
use crate::text::{Block, Form};
use crate::trie::{self, Edge, NONE, check_size};
use crate::vocabulary::{END, Keys, Lexicon, START, UNKNOWN, Word};
use crate::{
    Error, Estimate, Info, MAX_NGRAMS, MAX_ORDER, MIN_MEMORY, Result, Tokenizer, Vocabulary, WordId,
};

/// What CMU's tools call the unknown word.
const UNKNOWN_IN_CAPITALS: &[u8] = b"<UNK>";
/// The log10 probability of `<unk>` where the file has none, as in KenLM.
const UNLISTED: f32 = -100.0;
/// About what a word takes while the unigrams are read.
const WORD_BYTES: usize = 96;
/// About what a block and its parsed entries take.
const BLOCK_WORK_BYTES: usize = 2 << 20;

/// Reads the model into memory if it fits under `cap`, which is faster, and otherwise onto disk.
pub(crate) fn read(input: impl Read + Send, path: &Path, cap: &Arc<Budget>) -> Result<Estimate> {
    let mut reader = Reader {
        lines: Lines::new(input, path),
        budget: Budget::unlimited(cap.stop.clone()),
        heading: None,
    };
    let mut info = reader.header()?;
    let fits = ample_bytes(&info) <= cap.cap() as u64;
    if !fits {
        reader.budget = cap.clone();
        cap.require(info.ngrams[0] as usize * WORD_BYTES, "the vocabulary")?;
    }
    let (vocabulary, unigrams) = reader.unigrams(&mut info)?;
    reader.budget.hold_vocabulary(vocabulary.len(), vocabulary.lexicon.size_in_bytes())?;
    let mut layers = vec![unigrams];
    while layers.len() < info.order() {
        let layer = if fits {
            reader.ngrams(&info, &vocabulary, &mut layers)?
        } else {
            reader.spilled_ngrams(&info, &vocabulary, &layers)?
        };
        layers.push(layer);
    }
    reader.expect("\\end\\")?;
    Ok(Estimate::from_layers(info, vocabulary, layers, reader.budget))
}

/// Enough to read the model into memory.
pub(crate) fn ample_bytes(info: &Info) -> u64 {
    const NGRAM_BYTES: u64 = 32;
    let ngrams: u64 = info.ngrams.iter().sum();
    MIN_MEMORY as u64 + info.ngrams[0] * WORD_BYTES as u64 + ngrams * NGRAM_BYTES
}

struct Reader<'a> {
    lines: Lines<'a>,
    budget: Arc<Budget>,
    /// The line that ended the last part, or `None` at the end of the file.
    heading: Option<Vec<u8>>,
}

impl Reader<'_> {
    fn header(&mut self) -> Result<Info> {
        let mut info = Info::foreign(Vec::new());
        loop {
            let line = self.lines.next()?.ok_or_else(|| {
                let problem = "this is no model: it is not in our binary format or in KenLM's, and has no `\\data\\` line as ARPA has";
                Error::format(self.lines.path, problem)
            })?;
            if line.eq_ignore_ascii_case(b"\\data\\") {
                break;
            } else if let Some(name) = line.strip_prefix(TOKENIZER_COMMENT.as_bytes()) {
                let tokenizer = String::from_utf8_lossy(name).parse();
                info.tokenizer =
                    tokenizer.map_err(|error: Error| self.lines.error(error.to_string()))?;
            }
            info.sentence_markers &= line != NO_MARKERS_COMMENT.as_bytes();
        }
        loop {
            self.heading = self.lines.next()?;
            match &self.heading {
                Some(line) if !line.starts_with(b"\\") || info.ngrams.is_empty() => {
                    info.ngrams.push(self.claimed_count(line, info.order() + 1)?);
                }
                Some(_) => return Ok(info),
                None => {
                    return Err(self.lines.error("the file is cut short: it ends in its header"));
                }
            }
        }
    }

    /// The count in a line such as `ngram 2=577049`.
    fn claimed_count(&self, line: &[u8], order: usize) -> Result<u64> {
        let packed: String =
            String::from_utf8_lossy(line).to_lowercase().split_whitespace().collect();
        match packed.strip_prefix(&format!("ngram{order}=")).and_then(|count| count.parse().ok()) {
            Some(_) if order > MAX_ORDER => {
                Err(self.lines.error(format!("the order is past the limit of {MAX_ORDER}")))
            }
            Some(count) if count <= MAX_NGRAMS as u64 => Ok(count),
            Some(count) => {
                Err(self.lines.error(format!("{count} n-grams are past the limit of {MAX_NGRAMS}")))
            }
            None => {
                Err(self.lines.error(format!("{} should be `ngram {order}=COUNT`", excerpt(line))))
            }
        }
    }

    fn expect(&self, heading: &str) -> Result<()> {
        match &self.heading {
            Some(line) if line.eq_ignore_ascii_case(heading.as_bytes()) => Ok(()),
            Some(line) => Err(self.lines.error(format!("{} should be `{heading}`", excerpt(line)))),
            None => {
                Err(self.lines.error(format!("the file is cut short: it ends before `{heading}`")))
            }
        }
    }

    /// Reads the section of `order`. `parse` runs in parallel, and `add` says how many entries it
    /// has been given.
    fn section<T: Send>(
        &mut self,
        order: usize,
        claimed: u64,
        parse: impl Fn(Block) -> Result<T> + Sync,
        mut add: impl FnMut(T) -> Result<usize> + Send,
    ) -> Result<()> {
        let heading = self.expect(&format!("\\{order}-grams:"));
        if heading.is_err() && claimed == 0 {
            return Ok(());
        }
        heading?;
        let mut found = 0;
        in_order(
            self.budget.threads_holding(BLOCK_WORK_BYTES),
            self.lines.section(),
            |block| parse(block?),
            |parsed| {
                found += add(parsed)?;
                check_size(order, found)
            },
        )?;
        self.heading = self.lines.next()?;
        if found as u64 != claimed {
            let cause = if self.heading.is_none() {
                "the file is cut short"
            } else {
                "the header is wrong"
            };
            let problem = format!(
                "{cause}: it promises {claimed} {order}-grams, and {found} come before here"
            );
            return Err(self.lines.error(problem));
        }
        Ok(())
    }

    /// Reads the unigrams, and sets the markers and the tokenizer of `info` by them.
    fn unigrams(&mut self, info: &mut Info) -> Result<(Vocabulary, WeightedLevel)> {
        let mut listed = Lexicon::with_room((info.ngrams[0] as usize).min(1 << 20));
        let mut weights = Vec::new();
        let path = self.lines.path;
        let own = |block: Block| Ok((block.bytes, block.first_line));
        self.section(1, info.ngrams[0], own, |(bytes, first_line)| {
            let block = Block { bytes, path, first_line, ends_line: true, form: Form::Lines };
            let entries = Entries::parse(&block, 1)?;
            for (entry, &word) in entries.words.iter().enumerate() {
                if let Some(ahead) = entries.words.get(entry + 16) {
                    listed.prefetch(ahead.hash());
                }
                // A popular wav2vec2 recipe repeats `</s>`. As in KenLM, the first entry counts.
                if listed.intern(word)? as usize == weights.len() {
                    weights.push(entries.weights[entry]);
                } else if ![START, END].contains(&word.bytes()) {
                    return Err(entries.error(entry, "repeats a word"));
                }
            }
            Ok(entries.weights.len())
        })?;

        let number = |word| listed.find(Word::new(word));
        let (unknown, end, start) =
            (number(UNKNOWN).or(number(UNKNOWN_IN_CAPITALS)), number(END), number(START));
        let weights_of = |number: Option<u32>, prob| {
            number.map_or([prob, 0.0], |number| weights[number as usize])
        };
        let mut words = vec![(UNKNOWN, weights_of(unknown, UNLISTED))];
        let is_never = |number: &u32| weights[*number as usize][0] == NEVER;
        let named = Tokenizer::ALL.into_iter().find_map(|tokenizer| {
            let word = listed.find(Word::new(tokenizer_word(tokenizer)?.as_bytes()));
            Some((tokenizer, word.filter(is_never)?))
        });
        info.tokenizer = named.map_or(info.tokenizer, |named| named.0);
        let special = [unknown, end, start, named.map(|named| named.1)];
        // Markers that only end the list, and are never predicted, are there for other programs.
        let last = (listed.len() - usize::from(named.is_some())) as u32;
        let are_unpredicted = [end, start] == [last.checked_sub(2), last.checked_sub(1)]
            && [end, start].iter().all(|marker| marker.filter(is_never).is_some());
        let markers = info.sentence_markers && end.or(start).is_some() && !are_unpredicted;

        // Where the unigrams stand in the order of their keys, as we write them, they get their old ids.
        let count = if are_unpredicted { last - 2 } else { last };
        let keys = Keys::new(count as usize);
        let key_of = |from_end| count.checked_sub(from_end).map(|id| keys.key(WordId(id)));
        let is_keyed = unknown == Some(0)
            && named.is_none_or(|named| named.1 >= count)
            && match markers {
                true => [end, start] == [key_of(2), key_of(1)],
                false => info.sentence_markers && are_unpredicted,
            };
        info.sentence_markers = markers;
        let place = |id| if is_keyed && id < count { keys.key(WordId(id)) } else { id };
        let ordinary =
            (0..listed.len() as u32).map(place).filter(|&at| !special.contains(&Some(at)));
        words.extend(ordinary.map(|at| (listed.word(at).bytes(), weights[at as usize])));
        if markers {
            words
                .extend([(END, weights_of(end, words[0].1[0])), (START, weights_of(start, NEVER))]);
        }

        let mut lexicon = Lexicon::with_room(0);
        words.iter().try_for_each(|(word, _)| lexicon.push(word))?;
        let vocabulary = Vocabulary::new(lexicon.freeze(), markers);
        let by_key = |key| row([0, key], words[vocabulary.keys.id(key).0 as usize].1);
        let rows: Vec<Row> = (0..words.len() as u32).map(by_key).collect();
        let layer = rows::layer(&rows, 1, info.order() == 1, &self.budget)?;
        Ok((vocabulary, layer))
    }

    /// Reads the order after `layers`, and adds to them the contexts that it lacks.
    fn ngrams(
        &mut self,
        info: &Info,
        vocabulary: &Vocabulary,
        layers: &mut [WeightedLevel],
    ) -> Result<WeightedLevel> {
        let (order, claimed) = (layers.len() + 1, info.ngrams[layers.len()]);
        // The header may lie, so it is trusted only so far.
        let mut all = Column::<Row>::new(&self.budget, claimed.min(1 << 24) as usize)?;
        let mut orphans = Orphans::default();
        self.section(
            order,
            claimed,
            |block| resolve(&block, vocabulary, layers),
            |(rows, more): (Vec<Row>, Orphans)| {
                all.append(&rows)?;
                orphans.keys.extend(more.keys);
                orphans.weights.extend(&more.weights);
                Ok(rows.len() + more.weights.len())
            },
        )?;
        if !orphans.weights.is_empty() {
            let adopted = orphans.adopt(layers, all.in_memory(), &self.budget)?;
            all.append(&adopted)?;
        }
        let rows = all.in_memory();
        self.sort(rows, vocabulary, layers)?;
        rows::layer(rows, layers[order - 2].level.len(), order == info.order(), &self.budget)
    }

    /// Reads the order after `layers` under the cap.
    fn spilled_ngrams(
        &mut self,
        info: &Info,
        vocabulary: &Vocabulary,
        layers: &[WeightedLevel],
    ) -> Result<WeightedLevel> {
        let order = layers.len() + 1;
        let mut all = Spilled::new(order, ample_bytes(info), &self.budget)?;
        self.section(
            order,
            info.ngrams[order - 1],
            |block| parse(&block, vocabulary, order),
            |(keys, weights)| all.append(&keys, &weights).map(|()| weights.len()),
        )?;
        all.into_layer(layers, order == info.order(), |rows| self.sort(rows, vocabulary, layers))
    }

    /// Sorts rows of the section that has just been read, which must all differ.
    fn sort(
        &self,
        rows: &mut [Row],
        vocabulary: &Vocabulary,
        layers: &[WeightedLevel],
    ) -> Result<()> {
        let Some(edge) = rows::sort(rows) else { return Ok(()) };
        let ngram = excerpt(&spell(edge, vocabulary, layers)?);
        Err(self.lines.error(format!("the section that ends here has {ngram} twice")))
    }
}

/// The keys of the entries of `block`, end to end, and their weights.
fn parse(
    block: &Block,
    vocabulary: &Vocabulary,
    order: usize,
) -> Result<(Vec<u32>, Vec<[f32; 2]>)> {
    let entries = Entries::parse(block, order)?;
    let (mut keys, mut unlisted) = (Vec::with_capacity(entries.words.len()), None);
    vocabulary.lexicon.find_all(&entries.words, |index, id| {
        if id.is_none() && entries.words[index].bytes() != UNKNOWN_IN_CAPITALS {
            unlisted.get_or_insert(index);
        }
        keys.push(vocabulary.keys.key(id.map_or(WordId::UNKNOWN, WordId)));
    });
    if let Some(index) = unlisted {
        let word = excerpt(entries.words[index].bytes());
        return Err(entries.error(index / order, format!("has {word}, which is no unigram")));
    }
    Ok((keys, entries.weights))
}

/// The entries of `block` as rows under `layers`, apart from those whose context is not there.
fn resolve(
    block: &Block,
    vocabulary: &Vocabulary,
    layers: &[WeightedLevel],
) -> Result<(Vec<Row>, Orphans)> {
    let order = layers.len() + 1;
    let (keys, weights) = parse(block, vocabulary, order)?;
    let (mut found, mut orphans) = (Vec::with_capacity(weights.len()), Orphans::default());
    let contexts = rows::contexts(layers, &keys)?;
    for ((keys, parent), weights) in keys.chunks_exact(order).zip(contexts).zip(weights) {
        if parent == NONE {
            orphans.keys.extend(keys);
            orphans.weights.push(weights);
        } else {
            found.push(row([parent, keys[order - 1]], weights));
        }
    }
    Ok((found, orphans))
}

/// The words of the n-gram that hangs under the last of `layers` by `edge`.
fn spell(
    [parent, key]: Edge,
    vocabulary: &Vocabulary,
    layers: &[WeightedLevel],
) -> Result<Vec<u8>> {
    let levels = layers.iter().map(|layer| &*layer.level);
    let mut keys = trie::spell(levels, parent as usize..parent as usize + 1, |key| key)?;
    keys.push(key);
    Ok(Tokenizer::Words.join(keys.iter().map(|&key| vocabulary.word(vocabulary.keys.id(key)))))
}
