//! `cargo xtask compare series`: the log-likelihood of held-out series of the benchmark's panels,
//! beside the peers' recorded scores.
//!
//! The arguments are the folder of the benchmark, the number of seeds, and a part of the names to run.

use std::path::Path;

use anyhow::{Context, Result};
use cnp::ndarray::Axis;
use cnp::{Cnp, Columns, Device, PointReader, Score, Series, Task};
use serde_json::Value;

fn main() -> Result<()> {
    let [folder, seeds, only] = std::env::args()
        .skip(1)
        .collect::<Vec<_>>()
        .try_into()
        .ok()
        .context("give a folder, a number of seeds and a filter")?;
    let folder = Path::new(&folder);
    let all: Value = serde_json::from_slice(&std::fs::read(folder.join("scores.json"))?)?;
    println!(
        "| Data | Given | Best peer | Ours, by seed | Mean lead | Coverage | CPU seconds |\n{}|",
        "|---".repeat(7)
    );
    for (name, about) in all.as_object().into_iter().flatten() {
        if about["period"].is_null() && name.contains(&only) {
            compare(folder, name, about, seeds.parse()?)?;
        }
    }
    Ok(())
}

fn compare(folder: &Path, name: &str, about: &Value, seeds: u64) -> Result<()> {
    let names = |key: &str| about[key].as_array().into_iter().flatten().filter_map(Value::as_str);
    let columns = Columns::new(
        about["series"].as_str().unwrap_or_default(),
        names("x").chain(names("covariates")),
        names("y"),
    );
    let file = |part: &str| folder.join(format!("{name}.{part}.csv.gz"));
    let all = Series::read(file("train"), &columns)?;
    let start = cpu_seconds()?;
    let fit = |seed| {
        let (series, held_out) = all.hold_out(seed)?;
        let mut model = series.model_builder().device(Device::Cpu).seed(seed).build()?;
        model.fit_series(&series, &held_out, None, Cnp::trainer().seed(seed))?;
        model.absorb(&all).map(|()| model)
    };
    let models = (0..seeds).map(fit).collect::<cnp::Result<Vec<_>>>()?;
    let seconds = (cpu_seconds()? - start) / seeds as f64;
    for given in ["first", "random"].into_iter().filter(|given| file(given).exists()) {
        let scores =
            models.iter().map(|model| score(model, &file(given))).collect::<Result<Vec<_>>>()?;
        for (output, y) in columns.y.iter().enumerate() {
            let case = if columns.y.len() > 1 { y } else { given };
            let peers = about["scores"].as_object().into_iter().flatten();
            let peers = peers.filter(|peer| !peer.0.starts_with("release"));
            let best =
                peers.filter_map(|peer| peer.1[case]["ll"].as_f64()).fold(f64::MIN, f64::max);
            let mean = |part: fn(&Score) -> f64| {
                scores.iter().map(|all| part(&all[output])).sum::<f64>() / seeds as f64
            };
            let each = Vec::from_iter(
                scores.iter().map(|all| format!("{:.3}", all[output].ln_likelihood)),
            );
            let (lead, coverage) = (mean(|it| it.ln_likelihood) - best, mean(|it| it.coverage_95));
            println!(
                "| {name}, {y} | {given} | {best:.3} | {} | {lead:+.3} | {coverage:.3} | {seconds:.0} |",
                each.join(", ")
            );
        }
    }
    Ok(())
}

/// For each output, on the rows of each task that are not `seen`.
fn score(model: &Cnp, path: &Path) -> Result<Vec<Score>> {
    let columns = model.table_columns()?.clone().by(["task"]);
    let points = PointReader::open(path, &columns)?.keep(&["seen"])?.read(usize::MAX)?;
    let mut all = vec![Score::default(); model.outputs()];
    for rows in points.by_series().into_values() {
        let (seen, rest): (Vec<_>, Vec<_>) =
            rows.iter().partition(|&&row| points.kept[row][0] == "True");
        let [[context_x, context_y], [target_x, target_y]] =
            [seen, rest].map(|rows| [&points.x, &points.y].map(|all| all.select(Axis(0), &rows)));
        let task = Task { context_x, context_y, target_x, target_y };
        for (all, own) in all.iter_mut().zip(model.predict(&task)?.score_outputs(&task.target_y)?) {
            *all = Score::pooled([*all, own]);
        }
    }
    Ok(all)
}

/// The user and system time of this process, which Linux counts in hundredths of a second.
fn cpu_seconds() -> Result<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    Ok(stat.split(' ').skip(13).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
}
