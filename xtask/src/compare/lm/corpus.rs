//! The texts of the comparison, in a form that KenLM accepts and reads as we do.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::Result;

/// Where Debian's `dict-gcide` puts its 40 MB of English.
const GCIDE: &str = "/usr/share/dictd/gcide.dict.dz";

/// The test text is repeated to this size, so that starting a program counts for little.
const TEST_BYTES: usize = 25_000_000;

#[derive(Clone, Copy)]
pub enum Corpus {
    WikiText,
    /// Every twentieth line is for testing.
    Gcide,
    /// Ten copies of that, with no n-gram in common but by chance.
    Large,
}

impl Corpus {
    pub const ALL: [Self; 3] = [Self::WikiText, Self::Gcide, Self::Large];

    pub fn name(self) -> &'static str {
        match self {
            Self::WikiText => "wikitext",
            Self::Gcide => "gcide",
            Self::Large => "400 MB",
        }
    }

    /// Writes `train.txt` and `test.txt` into `folder`, or says why not and returns false.
    pub fn write(self, data: &Path, folder: &Path) -> Result<bool> {
        let (train, test) = match self {
            Self::WikiText => {
                let split = |name| lines(&data.join(format!("wikitext-2/wiki.{name}.tokens.gz")));
                (split("train")?.concat(), [split("test")?, split("valid")?].concat().concat())
            }
            _ if !Path::new(GCIDE).exists() => {
                eprintln!(
                    "{}: skipped, since {GCIDE} is missing (`apt-get install dict-gcide`)",
                    self.name()
                );
                return Ok(false);
            }
            Self::Gcide => {
                let (test, train): (Vec<_>, Vec<_>) =
                    (0..).zip(lines(GCIDE.as_ref())?).partition(|(at, _)| at % 20 == 0);
                let joined =
                    |lines: Vec<(u32, String)>| lines.into_iter().map(|(_, line)| line).collect();
                (joined(train), joined(test))
            }
            Self::Large => {
                (distinct_copies(&lines(GCIDE.as_ref())?.concat(), 10), String::from("none\n"))
            }
        };
        let mut file = fs::File::create(folder.join("train.txt"))?;
        file.write_all(train.as_bytes())?;
        file.sync_all()?;
        credence_files::write(
            folder.join("test.txt"),
            test.repeat(TEST_BYTES.div_ceil(test.len())),
        )?;
        Ok(true)
    }
}

/// The lines that have words. KenLM counts blank ones, and stops at `<unk>`, `<s>` and `</s>`.
fn lines(path: &Path) -> Result<Vec<String>> {
    let text = String::from_utf8_lossy(&credence_files::read(path)?).into_owned();
    let text = text.replace("<unk>", "_unk_").replace("<s>", "_s_").replace("</s>", "_/s_");
    Ok(text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| format!("{line}\n"))
        .collect())
}

/// `count` copies of `text`. Each swaps every word for another of the same length.
fn distinct_copies(text: &str, count: usize) -> String {
    let mut by_length = BTreeMap::<usize, Vec<&str>>::new();
    for word in text.split_ascii_whitespace().collect::<BTreeSet<_>>() {
        by_length.entry(word.len()).or_default().push(word);
    }
    let places = by_length
        .values()
        .flat_map(|words| (0..).zip(words).map(move |(at, &word)| (word, (words, at))));
    let places: HashMap<_, _> = places.collect();
    let parts: Vec<_> = text
        .split_inclusive([' ', '\n'])
        .map(|part| (places.get(&part[..part.len() - 1]), part))
        .collect();
    let mut copies = String::with_capacity(count * text.len());
    for copy in 0..count {
        for &(place, part) in &parts {
            let word = place.map_or("", |(words, at)| words[(at + copy) % words.len()]);
            copies.extend([word, &part[word.len()..]]);
        }
    }
    copies
}
