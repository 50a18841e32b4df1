//! Seeds and checks for `lm`'s files.

use lm::{Model, Sampler, Smoothing, Text, Tokenizer, Trainer};
use prob::rand::SeedableRng;
use prob::rand::rngs::SmallRng;

use crate::{scratch, written};

pub const TEXT: &str = "a b c\nb c d a\na b a-word-longer-than-sixteen-bytes <unk>\n";

/// Trainers that differ in all that a file's header holds.
pub fn trainers() -> [Trainer<'static>; 3] {
    [
        Trainer::new(3),
        Trainer::new(1).smoothing(Smoothing::WittenBell).tokenizer(Tokenizer::BasicEnglish),
        Trainer::new(4).sentence_markers(false),
    ]
}

/// What `write` makes of two texts with each trainer. In the second, one word has many followers.
pub fn seeds<T>(
    name: &str,
    write: impl Fn(&Trainer, &Text, &std::path::Path) -> lm::Result<T>,
) -> Vec<Vec<u8>> {
    let wide: String = (0..20).map(|number| format!("a {number}\n")).collect();
    let of_text = |text| {
        trainers().map(|trainer| written(name, |path| write(&trainer, &Text::new(text), path)))
    };
    [TEXT, &wide].into_iter().flat_map(of_text).collect()
}

/// Does all that can be done with a model, and returns what it reads back as from ARPA.
pub fn exercise(model: &Model) -> Option<lm::Result<Model>> {
    _ = model.evaluate(&Text::new(TEXT));
    model.top_next(model.state_after("a b"), 3);
    Sampler::new(model).sentence(model.sentence_start(), 4, &mut SmallRng::seed_from_u64(0));
    model.vocabulary().iter().for_each(|(_, word)| _ = model.word_id(word));
    model.save(scratch("copy.arpa")).ok()?;
    Some(Model::load(scratch("copy.arpa")))
}

/// `file` with the length and checksum of its header mended, and its last four bytes made the
/// checksum of what precedes them, from the end of the header on if `skips_header`.
pub fn with_checksums(file: &[u8], skips_header: bool) -> Vec<u8> {
    const HEADER_AT: usize = 20;
    let mut file = file.to_vec();
    let Some(rest) = file.get(HEADER_AT..file.len().saturating_sub(4)) else { return file };
    let claimed = u32::from_le_bytes(file[12..16].try_into().unwrap()) as usize;
    let length = claimed.min(rest.len());
    let checksum = crc32fast::hash(&rest[..length]);
    file[12..16].copy_from_slice(&(length as u32).to_le_bytes());
    file[16..20].copy_from_slice(&checksum.to_le_bytes());
    let (content, last) = file.split_last_chunk_mut().unwrap();
    let start = if skips_header { HEADER_AT + length } else { 0 };
    *last = crc32fast::hash(&content[start..]).to_le_bytes();
    file
}
