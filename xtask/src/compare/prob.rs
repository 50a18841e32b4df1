//! `prob` beside pyAgrum, and its learning beside pgmpy and bnlearn too.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::{Cmd, Shell};

use super::{Args, commands, median, print_table, script};
use crate::{cargo, python};

const NETWORKS: [&str; 12] = [
    "alarm",
    "hepar2",
    "win95pts",
    "pathfinder",
    "andes",
    "pigs",
    "water",
    "mildew",
    "barley",
    "diabetes",
    "munin",
    "link",
];
const ENGINES: [&str; 2] = ["LazyPropagation", "ShaferShenoyInference"];
const COLUMNS: [&str; 7] =
    ["network", "load", "first query", "all marginals", "same variables", "one target", "peak MB"];

/// pyAgrum does not renormalise the rounded rows of the files.
const AGREEMENT: f64 = 1e-5;

pub fn run(args: &Args) -> Result<()> {
    let bench = Bench {
        args,
        sh: Shell::new()?,
        ours: cargo::build("compare_prob")?,
        peer: python::install_modules("prob-peers", &["pyagrum==3.3.1"], "about 100 MB")?,
        folder: tempfile::tempdir()?,
    };
    let networks =
        NETWORKS.into_iter().filter(|name| format!("queries {name}").contains(&args.only));
    let rows = networks.map(|name| bench.network(name)).collect::<Result<Vec<_>>>()?;
    if !rows.is_empty() {
        let mean = |column: usize| {
            let ln_ratios = rows.iter().map(|(_, cells)| (cells[column].0 / cells[column].1).ln());
            format!("{:.1}x", (ln_ratios.sum::<f64>() / rows.len() as f64).exp())
        };
        let means =
            ["geometric mean".into()].into_iter().chain((0..COLUMNS.len() - 1).map(mean)).collect();
        let row = |(name, cells): &(&str, Vec<(f64, f64)>)| {
            [name.to_string()].into_iter().chain(cells.iter().map(|&cell| ratio(cell))).collect()
        };
        println!("Milliseconds: pyAgrum's faster engine / ours = ratio.\n");
        print_table(&COLUMNS, rows.iter().map(row).chain([means]));
    }
    bench.other_cases()?;
    commands("prob", &[&bench.peer], args)?;
    learning(&bench.peer, args)
}

/// Runs the script on structures, classifiers, the bootstrap and PC, unless other cases are chosen.
fn learning(pyagrum: &Path, args: &Args) -> Result<()> {
    if !"learning".contains(&args.only) {
        return Ok(());
    }
    let others =
        python::install_modules("prob-learning-peers", &["pgmpy==1.1.2", "pydot"], "about 400 MB")?;
    let files = [script("prob_learning.py"), cargo::build("prob")?, args.data.clone()];
    let options = ["--repeats", &args.repeats.to_string()];
    Ok(python::python(&Shell::new()?, &[&others, pyagrum])?.args(files).args(options).run()?)
}

struct Bench<'a> {
    args: &'a Args,
    sh: Shell,
    ours: PathBuf,
    peer: PathBuf,
    folder: tempfile::TempDir,
}

impl Bench<'_> {
    /// The peer's figure and ours for each column.
    fn network<'n>(&self, name: &'n str) -> Result<(&'n str, Vec<(f64, f64)>)> {
        eprintln!("{name}");
        let files = [self.model(name)?, self.common_queries(name)?];
        let (mut ours, mut theirs) =
            (Vec::new(), ENGINES.map(|engine| (engine, Vec::new())).to_vec());
        for _ in 0..self.args.repeats {
            ours.push(read(self.ours("queries", &files))?);
            for (engine, runs) in &mut theirs {
                let Ok(run) = read(self.peer(engine, &files)?.ignore_stderr()) else {
                    eprintln!("{engine} fails on {name}, with 12 GiB of memory allowed");
                    continue;
                };
                let (their_answers, our_answers) =
                    (numbers(&run["answers"]), numbers(&ours[0]["answers"]));
                let agree =
                    their_answers.iter().zip(&our_answers).all(|(a, b)| (a - b).abs() < AGREEMENT);
                ensure!(
                    agree && their_answers.len() == our_answers.len(),
                    "{engine} answers otherwise on {name}"
                );
                runs.push(run);
            }
            theirs.retain(|(_, runs)| !runs.is_empty());
        }
        let theirs: Vec<_> = theirs.iter().map(|(_, runs)| figures(runs)).collect();
        let best = |column: usize| theirs.iter().map(|figures| figures[column]).reduce(f64::min);
        let cell = |(column, ours)| Ok((best(column).context("pyAgrum does not run")?, ours));
        Ok((name, figures(&ours).into_iter().enumerate().map(cell).collect::<Result<_>>()?))
    }

    fn other_cases(&self) -> Result<()> {
        let (mut rows, repeats) = (Vec::new(), 0..self.args.repeats);
        let mut case = |name: &str, result: &dyn Fn() -> Result<String>| {
            if name.contains(&self.args.only) {
                rows.push(vec![name.into(), result()?]);
            }
            anyhow::Ok(())
        };
        let alone = |task, files: &[PathBuf]| {
            anyhow::Ok(figures(
                &repeats
                    .clone()
                    .map(|_| read(self.ours(task, files)))
                    .collect::<Result<Vec<_>>>()?,
            ))
        };
        case("learn alarm20k", &|| {
            let data = [self.unpacked(&self.args.data.join("tables/alarm20k.csv.gz"))?];
            let pair =
                |_| Ok((read(self.peer("learn", &data)?)?, read(self.ours("learn", &data))?));
            let (theirs, ours): (Vec<_>, Vec<_>) =
                repeats.clone().map(pair).collect::<Result<_>>()?;
            let [times, memory] =
                [0, 1].map(|at| ratio((figures(&theirs)[at], figures(&ours)[at])));
            let [their_bic, our_bic] =
                [&theirs, &ours].map(|runs| runs[0]["bic"].as_f64().unwrap_or(f64::NAN));
            Ok(format!("ms {times}; MB {memory}; BIC {their_bic:.0} / {our_bic:.0}"))
        })?;
        case("sample alarm", &|| {
            Ok(format!(
                "{:.1} million rows a second",
                1e3 / alone("sample", &[self.model("alarm")?])?[0]
            ))
        })?;
        case("no evidence on link", &|| {
            let figures = alone("prior", &[self.model("link")?])?;
            Ok(format!("{} ms, {} MB", short(figures[0]), short(figures[1])))
        })?;
        for name in ["alarm", "andes", "munin"] {
            case(&format!("batch {name}"), &|| {
                let figures = alone("batch", &[self.model(name)?, self.queries(name)])?;
                Ok(format!("ms a case on one thread / on two: {}", ratio((figures[0], figures[1]))))
            })?;
        }
        for name in NETWORKS {
            case(&format!("sensitivity {name}"), &|| {
                let figures = alone("sensitivity", &[self.model(name)?, self.queries(name)])?;
                Ok(format!(
                    "ms for all sensitivities / all marginals: {}",
                    ratio((figures[1], figures[0]))
                ))
            })?;
        }
        if !rows.is_empty() {
            print_table(&["case", "result"], rows);
        }
        Ok(())
    }

    fn ours(&self, task: &str, files: &[PathBuf]) -> Cmd<'_> {
        self.sh.cmd(&self.ours).arg(task).args(files)
    }

    fn peer(&self, task: &str, files: &[PathBuf]) -> Result<Cmd<'_>> {
        let script = script("prob_pyagrum.py");
        Ok(python::python(&self.sh, &[&self.peer])?.arg(script).arg(task).args(files))
    }

    fn model(&self, name: &str) -> Result<PathBuf> {
        self.unpacked(&self.args.data.join(format!("networks/bif/{name}.bif.gz")))
    }

    fn queries(&self, name: &str) -> PathBuf {
        self.args.data.join(format!("networks/queries/{name}.json"))
    }

    /// On link, pyAgrum takes seconds a case and runs out of 12 GiB on the eighth, so both sides
    /// get the first five.
    fn common_queries(&self, name: &str) -> Result<PathBuf> {
        if name != "link" {
            return Ok(self.queries(name));
        }
        let mut queries: Value =
            serde_json::from_slice(&credence_files::read(self.queries(name))?)?;
        for key in ["cases", "same_vars"] {
            queries[key].as_array_mut().context("the queries have no cases")?.truncate(5);
        }
        let path = self.folder.path().join("queries.json");
        credence_files::write(&path, queries.to_string())?;
        Ok(path)
    }

    /// pyAgrum reads no compressed files, so both sides get a plain copy.
    fn unpacked(&self, packed: &Path) -> Result<PathBuf> {
        let plain = self.folder.path().join(packed.file_stem().context("a file has a name")?);
        credence_files::write(&plain, credence_files::read(packed)?)?;
        Ok(plain)
    }
}

fn read(command: Cmd) -> Result<Value> {
    Ok(serde_json::from_str(&command.read()?)?)
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().into_iter().flatten().filter_map(Value::as_f64).collect()
}

/// The median of each time in milliseconds, and then that of the peak memory in megabytes.
fn figures(runs: &[Value]) -> Vec<f64> {
    let time = |at: usize| 1e3 * median(runs.iter().filter_map(|run| run["seconds"][at].as_f64()));
    let memory = median(runs.iter().filter_map(|run| run["peak_bytes"].as_f64())) / 1e6;
    (0..numbers(&runs[0]["seconds"]).len()).map(time).chain([memory]).collect()
}

fn ratio((theirs, ours): (f64, f64)) -> String {
    format!("{} / {} = {:.1}x", short(theirs), short(ours), theirs / ours)
}

/// Three digits.
fn short(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize)
}
