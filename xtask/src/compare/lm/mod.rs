//! `lm` beside KenLM.

mod bench;
mod corpus;
mod kenlm;

use std::fmt::{self, Display};
use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::{Args, median, print_table, script};
use bench::{Bench, Outcome};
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
            Corpus::Gcide => {
                Case::ALL.into_iter().filter(|case| !matches!(case, Case::Ccnet)).collect()
            }
            Corpus::WikiText => Case::ALL.to_vec(),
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
    /// With KenLM's own files, and with both sides' models at 8 bits.
    Layouts,
    Compressed,
    Ccnet,
    Answers,
}

impl Case {
    const ALL: [Self; 12] = [
        Self::TextToArpa(2),
        Self::TextToArpa(3),
        Self::TextToArpa(5),
        Self::TextToModel,
        Self::Capped,
        Self::ArpaToBinary,
        Self::Scoring("test"),
        Self::Scoring("train"),
        Self::Layouts,
        Self::Compressed,
        Self::Ccnet,
        Self::Answers,
    ];

    fn name(self) -> String {
        match self {
            Self::TextToArpa(order) => format!("text to ARPA, order {order}"),
            Self::TextToModel => "text to a model ready to query".into(),
            Self::Capped => "text to ARPA under 256 MB".into(),
            Self::ArpaToBinary => "ARPA to binary".into(),
            Self::Scoring(text) => format!("scoring {text}"),
            Self::Layouts => "layouts".into(),
            Self::Compressed => "compressed ARPA".into(),
            Self::Ccnet => "CCNet's recipe".into(),
            Self::Answers => "answers and sizes".into(),
        }
    }
}

impl Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name())
    }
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
            Case::Layouts => self.layouts(),
            Case::Compressed => self.compressed(),
            Case::Ccnet => self.ccnet(),
            Case::Answers => self.answers(),
        }
    }

    /// Times two whole commands, with loading and saving.
    fn race(&mut self, case: impl Display, theirs: &str, ours: &str) -> Result<()> {
        let [theirs, ours] = self.alternate([theirs, ours])?;
        let seconds = [&theirs, &ours].map(|runs| median(runs.iter().map(|run| run.seconds)));
        self.add_row(
            &case.to_string(),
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
            (
                "ids in beams of 64",
                [their_seconds, inner(&our_ids, "beams:")?],
                [&their_ids, &our_ids],
            ),
        ];
        for (name, seconds, runs) in rows {
            let rates = seconds.map(|seconds| format!("{:.1} M/s", tokens / seconds / 1e6));
            self.add_row(&format!("scoring {text} {name}"), rates, seconds[0] / seconds[1], runs);
        }
        Ok(())
    }

    fn layouts(&mut self) -> Result<()> {
        self.make_models()?;
        self.execute(
            "build_binary -S 1G -T . trie their.arpa trie.bin && lm convert our.lm --bits 8 -o q8.lm && \
             build_binary -S 1G -T . -q 8 -a 255 trie their.arpa q8.bin && sync",
        )?;
        for (name, theirs, ours) in [
            ("KenLM's probing file", "their.bin", "their.bin"),
            ("KenLM's trie", "trie.bin", "trie.bin"),
            ("KenLM's trie at 8 bits", "q8.bin", "q8.bin"),
            ("each side's own at 8 bits", "q8.bin", "q8.lm"),
        ] {
            let query = format!("query -v summary {theirs} < test.txt");
            let eval = format!("lm eval {ours} test.txt --threads 1");
            self.race(format!("scoring test text, {name}"), &query, &eval)?;
            let expected = self.execute(&query)?.figure("Perplexity including OOVs:")?;
            let found = self.execute(&eval)?.figure("perplexity:")?;
            let tolerance = if theirs == ours { 1e-6 } else { 0.02 };
            ensure!(
                (found / expected - 1.0).abs() < tolerance,
                "our perplexity is {found}, and KenLM's {expected}"
            );
            let [theirs, ours] = [(theirs, expected), (ours, found)].map(|(file, perplexity)| {
                fs::metadata(self.folder.join(file))
                    .map(|file| format!("{perplexity:.4}, {} bytes", file.len()))
            });
            self.facts.push(vec![
                self.corpus.into(),
                format!("test perplexity, {name}"),
                theirs?,
                ours?,
            ]);
        }
        self.remove(&["trie.bin", "q8.bin", "q8.lm"]);
        Ok(())
    }

    /// The peer here is the compressor alone, on the finished ARPA file.
    fn compressed(&mut self) -> Result<()> {
        self.make_models()?;
        self.execute("lm convert our.lm -o our.arpa")?;
        for (ending, compressor) in [("gz", "pigz -p 2"), ("zst", "zstd -T2")] {
            let output = format!("out.arpa.{ending}");
            let alone = format!("{compressor} < our.arpa > {output} && sync {output}");
            let ours = format!("lm convert our.lm -o {output} --threads 2");
            self.race(format!("binary to .arpa.{ending}, against {compressor}"), &alone, &ours)?;
        }
        Ok(())
    }

    /// Scores ten copies of the raw documents, with a model of the training text's pieces.
    fn ccnet(&mut self) -> Result<()> {
        let peers = ["kenlm==0.3.0", "sentencepiece==0.2.3"];
        let modules =
            crate::python::install_modules("ccnet-peers", &peers, "about 2 MB; KenLM is compiled")?;
        let read = |name| credence_files::read(self.args.data.join("documents").join(name));
        let record = |line| format!("{}\n", serde_json::json!({"text": line}));
        let articles: String =
            str::from_utf8(&read("wikipedia.txt.gz")?)?.lines().map(record).collect();
        let documents = [articles.into_bytes(), read("labelled.jsonl.gz")?].concat();
        fs::write(self.folder.join("docs.jsonl"), documents.repeat(10))?;
        fs::write(self.folder.join("sp.model"), read("wikitext-2.sp.model.gz")?)?;
        let recipe = "--tokenizer sp.model --normalize ccnet";
        self.execute(&format!("lm train train.txt --order 5 {recipe} -o sp.arpa && build_binary sp.arpa sp.bin && sync"))?;
        let (modules, script) = (modules.display(), script("ccnet.py"));
        let theirs = format!(
            "PYTHONPATH='{modules}' python3 '{}' sp.bin sp.model < docs.jsonl > theirs",
            script.display()
        );
        self.race(
            Case::Ccnet,
            &theirs,
            &format!("lm score sp.bin docs.jsonl {recipe} --threads 1 > ours"),
        )?;
        let [theirs, ours] =
            ["theirs", "ours"].map(|name| fs::read_to_string(self.folder.join(name)));
        let (theirs, ours) = (theirs?, ours?);
        ensure!(
            ours.lines().count() == theirs.lines().count() + 1,
            "the sides score other documents"
        );
        for (expected, row) in theirs.lines().zip(ours.lines().skip(1)) {
            let found: f64 = row.split(',').nth(1).unwrap_or_default().parse()?;
            // KenLM adds in 32 bits.
            ensure!(
                (found / expected.parse::<f64>()? - 1.0).abs() < 1e-4,
                "CCNet has {expected} for {row}"
            );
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
}
