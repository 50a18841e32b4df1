//! Splitting a line into pieces, with the crates `sentencepiece-rs` and `tokenizers`.

use std::borrow::Cow;
use std::collections::HashMap;

use sentencepiece_rs::{ModelType, PieceType, SentencePieceModel, SentencePieceProcessor};
use serde_json::json;
use tokenizers::{DecodeOptions, EncodeOptions};

use super::unigram::Unigram;
use super::{BYTE_ORDER_MARK, is_json};
use crate::vocabulary::UNKNOWN;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub(super) struct Splitter {
    sentencepiece: Option<SentencePiece>,
    model: Model,
}

enum Model {
    Unigram(Unigram),
    /// With the spelling of each id.
    Library(tokenizers::Tokenizer, Vec<Vec<u8>>),
}

struct SentencePiece {
    processor: SentencePieceProcessor,
    /// Whether its normaliser does nothing to ASCII but put `▁` before each word, as the default one does.
    passes_ascii: bool,
}

impl Splitter {
    pub fn new(file: &[u8]) -> std::result::Result<Self, String> {
        if is_json(file) {
            let json = file.strip_prefix(BYTE_ORDER_MARK).unwrap_or(file);
            let model = Model::from_json(json).map(|model| Self { sentencepiece: None, model });
            return model.map_err(|cause| format!("it is not a usable tokenizer.json: {cause}"));
        }
        Self::of_sentencepiece(file).map_err(|cause| {
            format!("it is neither a tokenizer.json nor a usable SentencePiece model: {cause}")
        })
    }

    /// Appends each piece of `line`, and a space.
    pub fn split(&self, line: &str, pieces: &mut Vec<u8>) {
        let normal = self.sentencepiece.as_ref().map(|model| model.normalize(line));
        let line = normal.as_deref().unwrap_or(line);
        let mut add = |piece: &[u8]| {
            pieces.extend_from_slice(piece);
            pieces.push(b' ');
        };
        match &self.model {
            Model::Unigram(model) => model.split(line.as_bytes(), add),
            Model::Library(tokenizer, spellings) => {
                let (options, mut tokens) =
                    (EncodeOptions::no_specials().without_truncation(), Vec::new());
                // It fails on an unknown character, if it has no token for those.
                if tokenizer.encode_into(line, &options, &mut tokens).is_err() {
                    return add(UNKNOWN);
                }
                let spelling = |id: u32| spellings.get(id as usize).map_or(UNKNOWN, Vec::as_slice);
                tokens.into_iter().for_each(|token| add(spelling(token.id())));
            }
        }
    }

    /// The text that `pieces` spell.
    pub fn join(&self, pieces: &[Cow<str>]) -> Option<String> {
        if let Some(model) = &self.sentencepiece {
            return model.processor.decode_pieces(pieces).ok();
        }
        let Model::Library(tokenizer, _) = &self.model else { return None };
        let ids = Vec::from_iter(pieces.iter().filter_map(|piece| tokenizer.token_to_id(piece)));
        tokenizer.decode(&ids, &DecodeOptions::default()).ok()
    }

    /// The library's own searches take quadratic time, so it only parses, normalises and decodes.
    fn of_sentencepiece(file: &[u8]) -> Result<Self> {
        let processor = SentencePieceProcessor::from_serialized_model(file)?;
        let model = match processor.model().model_type() {
            ModelType::Unigram | ModelType::Char => {
                Model::Unigram(Unigram::new(processor.model())?)
            }
            ModelType::Bpe => Model::from_json(bpe_as_json(processor.model()).as_bytes())?,
            ModelType::Word => return Err("its type is `word`; use the tokenizer `words`".into()),
        };
        let ascii = String::from_iter('!'..='~');
        let passes_ascii = processor.normalize(&format!(" {ascii}  a "))? == format!("▁{ascii}▁a");
        Ok(Self { sentencepiece: Some(SentencePiece { processor, passes_ascii }), model })
    }
}

impl Model {
    fn from_json(json: &[u8]) -> Result<Self> {
        let tokenizer = tokenizers::from_bytes(json)?;
        let spell = |id| {
            let token = tokenizer.id_to_token(id).map_or(UNKNOWN.into(), String::into_bytes);
            // White space would split the token, so it is spelt as SentencePiece spells a byte.
            let escape = |byte: u8| match byte {
                0..=b' ' => format!("<0x{byte:02X}>").into_bytes(),
                _ => vec![byte],
            };
            token.into_iter().flat_map(escape).collect()
        };
        let spellings = (0..tokenizer.get_vocab_size(true) as u32).map(spell).collect();
        Ok(Self::Library(tokenizer, spellings))
    }
}

impl SentencePiece {
    fn normalize(&self, line: &str) -> String {
        let by_library = |text| self.processor.normalize(text).unwrap_or_default();
        if !self.passes_ascii || line.contains('▁') {
            return by_library(line);
        }
        let mut normal = String::with_capacity(2 * line.len());
        for word in line.split(' ').filter(|word| !word.is_empty()) {
            match word.bytes().all(|byte| byte.is_ascii_graphic()) {
                true => normal.extend(["▁", word]),
                false => normal.push_str(&by_library(word)),
            }
        }
        normal
    }
}

/// SentencePiece merges the two neighbours that make the piece with the best score.
fn bpe_as_json(model: &SentencePieceModel) -> String {
    let of_kind = |kind| model.pieces().iter().filter(move |piece| piece.kind == kind);
    let ids: HashMap<&str, usize> =
        model.pieces().iter().map(|piece| &*piece.piece).zip(0..).collect();
    let mut ranked = Vec::from_iter(of_kind(PieceType::Normal));
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    let splits = ranked.iter().flat_map(|piece| {
        piece.piece.char_indices().skip(1).map(|(at, _)| piece.piece.split_at(at))
    });
    let merges = splits.filter(|(left, right)| ids.contains_key(left) && ids.contains_key(right));
    let added = of_kind(PieceType::UserDefined).map(|piece| {
        json!({
            "id": ids[&*piece.piece], "content": piece.piece, "single_word": false, "lstrip": false,
            "rstrip": false, "normalized": false, "special": false,
        })
    });
    let bpe = json!({
        "type": "BPE",
        "vocab": ids,
        "merges": Vec::from_iter(merges),
        "unk_token": model.pieces()[model.unk_id()].piece,
        "fuse_unk": true,
        "byte_fallback": of_kind(PieceType::Byte).next().is_some(),
    });
    json!({"version": "1.0", "added_tokens": Vec::from_iter(added), "model": bpe}).to_string()
}
