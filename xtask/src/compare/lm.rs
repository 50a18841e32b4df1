//! `lm` beside KenLM.

mod corpus;
mod kenlm;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::{Args, median, print_table};
use corpus::Corpus;

/// The fastest setting of `lmplz` that we found. Its default, 80% of the memory, is far slower.
const LMPLZ: &str = "lmplz -S 256M --sort_block 4M -T . --discount_fallback";

pub fn run(args: &Args) -> Result<()> {
    let programs = [kenlm::install()?, folder_of("lm")?, folder_of("compare_lm")?];
    // Not the system's temporary folder, which may be in memory.
    let folder = tempfile::tempdir_in(&programs[1])?;
    let mut bench = Bench {
        args,
        programs,
        folder: folder.path().into(),
        corpus: "",
        times: Vec::new(),
        facts: Vec::new(),
    };
    for corpus in Corpus::ALL {
        bench.corpus = corpus.name();
        let cases = match corpus {
            Corpus::Large => vec![Case::Capped],
            _ => Case::ALL.to_vec(),
        };
        let wanted =
            |case: &Case| format!("{} {}", corpus.name(), case.name()).contains(&args.only);
        let cases: Vec<_> = cases.into_iter().filter(wanted).collect();
        if !cases.is_empty() && corpus.write(&args.data, folder.path())? {
            cases.into_iter().try_for_each(|case| bench.run(case))?;
            bench.remove(&["their.arpa", "their.bin", "our.arpa", "our.lm"]);
        }
    }
    print_table(
        &["text", "case", "KenLM", "ours", "ratio", "KenLM's memory", "our memory"],
        bench.times,
    );
    print_table(&["text", "at order 5", "KenLM", "ours"], bench.facts);
    Ok(())
}

fn folder_of(program: &str) -> Result<PathBuf> {
    Ok(crate::cargo::build(program)?.parent().context("a program lies in a folder")?.into())
}

#[derive(Clone, Copy)]
enum Case {
    TextToArpa(usize),
    TextToModel,
    Capped,
    ArpaToBinary,
    /// Of the test text, or of the training text, whose n-grams are all found.
    Scoring(&'static str),
    Answers,
}

impl Case {
    const ALL: [Self; 9] = [
        Self::TextToArpa(2),
        Self::TextToArpa(3),
        Self::TextToArpa(5),
        Self::TextToModel,
        Self::Capped,
        Self::ArpaToBinary,
        Self::Scoring("test"),
        Self::Scoring("train"),
        Self::Answers,
    ];

    fn name(self) -> String {
        match self {
            Self::TextToArpa(order) => format!("text to ARPA, order {order}"),
            Self::TextToModel => "text to a model ready to query".into(),
            Self::Capped => "text to ARPA under 256 MB".into(),
            Self::ArpaToBinary => "ARPA to binary".into(),
            Self::Scoring(text) => format!("scoring {text}"),
            Self::Answers => "answers and sizes".into(),
        }
    }
}

struct Bench<'a> {
    args: &'a Args,
    /// The folders of KenLM's programs and of ours.
    programs: [PathBuf; 3],
    /// Where `train.txt` and `test.txt` are, and where the programs run.
    folder: PathBuf,
    corpus: &'static str,
    times: Vec<Vec<String>>,
    facts: Vec<Vec<String>>,
}

/// What running some commands took, and what they printed.
#[derive(Default)]
struct Outcome {
    seconds: f64,
    peak_kib: f64,
    printed: String,
}

impl Bench<'_> {
    fn run(&mut self, case: Case) -> Result<()> {
        eprintln!("{}: {}", self.corpus, case.name());
        let lmplz = |order| format!("{LMPLZ} -o {order} --text train.txt --arpa out.arpa");
        let train = |order, options| format!("lm train train.txt --order {order} {options}");
        match case {
            Case::TextToArpa(order) => self.race(case, &lmplz(order), &train(order, "-o out.arpa")),
            Case::TextToModel => self.race(
                case,
                &format!("{} && build_binary out.arpa out.bin", lmplz(5)),
                &train(5, "-o out.bin"),
            ),
            Case::Capped => {
                self.race(case, &lmplz(5), &train(5, "--memory 256M --temp-dir . -o out.arpa"))
            }
            Case::ArpaToBinary => {
                self.make_models()?;
                self.race(
                    case,
                    "build_binary their.arpa out.bin",
                    "lm convert their.arpa -o out.bin",
                )
            }
            Case::Scoring(text) => self.scoring(text),
            Case::Answers => self.answers(),
        }
    }

    /// Times two whole commands, with loading and saving.
    fn race(&mut self, case: Case, theirs: &str, ours: &str) -> Result<()> {
        let [theirs, ours] = self.alternate([theirs, ours])?;
        let seconds = [&theirs, &ours].map(|runs| median(runs.iter().map(|run| run.seconds)));
        self.add_row(
            &case.name(),
            seconds.map(|seconds| format!("{seconds:.3} s")),
            seconds[0] / seconds[1],
            [&theirs, &ours],
        );
        Ok(())
    }

    /// Times scoring on one thread: text with the whole programs, and ids without the loading.
    fn scoring(&mut self, text: &str) -> Result<()> {
        self.make_models()?;
        self.execute(&format!("kenlm_benchmark -m their.bin -v < {text}.txt > ids"))?;
        let [query, eval, their_ids, our_ids] = self.alternate([
            &format!("query -v summary their.bin < {text}.txt"),
            &format!("lm eval our.lm {text}.txt --threads 1"),
            "kenlm_benchmark -m their.bin -q -t 1 < ids",
            &format!("compare_lm score our.lm {text}.txt"),
        ])?;
        let perplexity = query[0].figure("Perplexity including OOVs:")?;
        for ours in [eval[0].figure("perplexity:")?, our_ids[0].figure("perplexity:")?] {
            ensure!(
                (ours / perplexity - 1.0).abs() < 1e-4,
                "our perplexity is {ours}, and KenLM's {perplexity}"
            );
        }
        let tokens = eval[0].figure("tokens:")?;
        let whole = |runs: &[Outcome]| median(runs.iter().map(|run| run.seconds));
        let inner = |runs: &[Outcome], label| {
            Ok::<_, anyhow::Error>(median(
                runs.iter().map(|run| run.figure(label)).collect::<Result<Vec<_>>>()?,
            ))
        };
        let their_seconds = inner(&their_ids, "Excluding load, CPU:")?;
        let rows = [
            ("text", [whole(&query), whole(&eval)], [&query, &eval]),
            (
                "ids in batches",
                [their_seconds, inner(&our_ids, "batches:")?],
                [&their_ids, &our_ids],
            ),
            (
                "ids one at a time",
                [their_seconds, inner(&our_ids, "single:")?],
                [&their_ids, &our_ids],
            ),
        ];
        for (name, seconds, runs) in rows {
            let rates = seconds.map(|seconds| format!("{:.1} M/s", tokens / seconds / 1e6));
            self.add_row(&format!("scoring {text} {name}"), rates, seconds[0] / seconds[1], runs);
        }
        Ok(())
    }

    fn answers(&mut self) -> Result<()> {
        self.make_models()?;
        self.execute("lm convert our.lm -o our.arpa && build_binary trie their.arpa out.bin")?;
        let entries = self.execute("compare_lm entries their.arpa our.arpa")?;
        let (ngrams, gap) = (entries.figure("n-grams:")?, entries.figure("largest gap:")?);
        ensure!(gap <= 2e-4, "an entry differs from that of lmplz by {gap}");
        let size = |name| {
            Ok::<_, anyhow::Error>(format!(
                "{:.1}",
                fs::metadata(self.folder.join(name))?.len() as f64 / ngrams
            ))
        };
        let their_size = format!("{} (probing), {} (trie)", size("their.bin")?, size("out.bin")?);
        let mut facts = vec![
            ["n-grams".into(), ngrams.to_string(), ngrams.to_string()],
            ["bytes for each n-gram".into(), their_size, size("our.lm")?],
            ["largest gap between entries".into(), String::new(), format!("{gap:.1e}")],
        ];
        for (name, theirs, ours) in [
            ("its own model", "their.bin", "our.lm"),
            ("the other's ARPA", "our.arpa", "their.arpa"),
        ] {
            let theirs = self
                .execute(&format!("query -v summary {theirs} < test.txt"))?
                .figure("Perplexity including OOVs:")?;
            let ours = self.execute(&format!("lm eval {ours} test.txt"))?.figure("perplexity:")?;
            ensure!(
                (ours / theirs - 1.0).abs() < 1e-4,
                "our perplexity is {ours}, and KenLM's {theirs}"
            );
            facts.push([
                format!("test perplexity by {name}"),
                format!("{theirs:.4}"),
                format!("{ours:.4}"),
            ]);
        }
        self.facts.extend(
            facts.into_iter().map(|fact| [self.corpus.into()].into_iter().chain(fact).collect()),
        );
        Ok(())
    }

    fn make_models(&self) -> Result<()> {
        if !self.folder.join("our.lm").exists() {
            self.execute(&format!("{LMPLZ} -o 5 --text train.txt --arpa their.arpa && build_binary their.arpa their.bin"))?;
            self.execute("lm train train.txt --order 5 -o our.lm")?;
            File::open(self.folder.join("their.arpa"))?.sync_all()?;
        }
        Ok(())
    }

    /// Runs each of `commands` in turn, as often as asked.
    fn alternate<const N: usize>(&self, commands: [&str; N]) -> Result<[Vec<Outcome>; N]> {
        let mut outcomes = [(); N].map(|()| Vec::new());
        for _ in 0..self.args.repeats {
            for (outcomes, command) in outcomes.iter_mut().zip(commands) {
                outcomes.push(self.execute(command)?);
                // So that nobody pays for writing out or deleting the other's file.
                self.remove(&["out.arpa", "out.bin"]);
            }
        }
        Ok(outcomes)
    }

    /// Runs a line of shell under GNU time, which reports the peak memory.
    fn execute(&self, line: &str) -> Result<Outcome> {
        let system = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(
            self.programs.iter().cloned().chain(std::env::split_paths(&system)),
        )?;
        let mut command = Command::new("time");
        command
            .args(["-f", "peak: %M", "sh", "-c", line])
            .env("PATH", path)
            .current_dir(&self.folder);
        let start = Instant::now();
        let output = command
            .stdin(Stdio::null())
            .output()
            .context("GNU time is missing (on Debian, `apt-get install time`)")?;
        let seconds = start.elapsed().as_secs_f64();
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        ensure!(output.status.success(), "`{line}` failed:\n{printed}");
        let outcome = Outcome { seconds, peak_kib: 0.0, printed };
        Ok(Outcome { peak_kib: outcome.figure("peak:")?, ..outcome })
    }

    fn remove(&self, names: &[impl AsRef<Path>]) {
        // Most cases make only some of these.
        names.iter().for_each(|name| drop(fs::remove_file(self.folder.join(name))));
    }

    fn add_row(&mut self, case: &str, figures: [String; 2], ratio: f64, runs: [&Vec<Outcome>; 2]) {
        let peak = |runs: &Vec<Outcome>| {
            format!("{:.0} MiB", runs.iter().map(|run| run.peak_kib).fold(0.0, f64::max) / 1024.0)
        };
        let ([theirs, ours], [their_peak, our_peak]) = (figures, runs.map(peak));
        self.times.push(vec![
            self.corpus.into(),
            case.into(),
            theirs,
            ours,
            format!("{ratio:.1}"),
            their_peak,
            our_peak,
        ]);
    }
}

impl Outcome {
    /// The number after the first `label`.
    fn figure(&self, label: &str) -> Result<f64> {
        let number = self
            .printed
            .split_once(label)
            .and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
        number.with_context(|| format!("there is no number after `{label}` in:\n{}", self.printed))
    }
}
