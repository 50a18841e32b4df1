//! The texts of the comparison, in a form that KenLM accepts and reads as we do.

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
    /// Ten copies of that, with no word in common.
    Large,
}

impl Corpus {
    pub const ALL: [Self; 3] = [Self::WikiText, Self::Gcide, Self::Large];

    pub fn name(self) -> &'static str {
        match self {
            Self::WikiText => "wikitext",
            Self::Gcide => "gcide",
            Self::Large => "450 MB",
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
                (distinct_copies(&lines(GCIDE.as_ref())?.concat()), String::from("none\n"))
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

/// Ten copies of `text`. Each adds its own digit to every word.
fn distinct_copies(text: &str) -> String {
    let mut copies = String::with_capacity(12 * text.len());
    for digit in '0'..='9' {
        for part in text.split_inclusive([' ', '\n']) {
            let (word, space) = part.split_at(part.len() - 1);
            copies.push_str(word);
            copies.extend((!word.is_empty()).then_some(digit));
            copies.push_str(space);
        }
    }
    copies
}
