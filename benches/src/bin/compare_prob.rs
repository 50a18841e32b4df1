//! Our side of `cargo xtask compare prob`. It prints what `peers/prob_pyagrum.py` prints.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use prob::{Data, Engine, FactorGraph, Learner, Query, StateIndex};
use serde_json::{Value, json};

/// Quick work is repeated for so many seconds.
const LEAST_SECONDS: f64 = 0.1;

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    let args: Vec<String> = std::env::args().skip(1).collect();
    let mut result = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["queries", model, path] => queries(model, &read_json(path)?)?,
        ["batch", model, path] => batch(model, &read_json(path)?)?,
        ["sensitivity", model, path] => sensitivity(model, &read_json(path)?)?,
        ["prior", model] => on_model(model, |graph| graph.query().exact())?,
        ["sample", model] => on_model(model, |graph| graph.query().sample(1_000_000, 0))?,
        ["learn", path] => {
            let (seconds, fit) = timed(|| (), |()| Ok(Learner::new().learn(&Data::read(path)?)?))?;
            json!({"seconds": [seconds], "bic": fit.bic})
        }
        _ => bail!("run `cargo xtask compare prob`"),
    };
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1);
    result["peak_bytes"] = (1024 * peak.context("no VmHWM")?.parse::<u64>()?).into();
    println!("{result}");
    Ok(())
}

/// The median seconds of `work` on what `prepare` gives, and its result.
fn timed<S, T>(prepare: impl Fn() -> S, work: impl Fn(S) -> Result<T>) -> Result<(f64, T)> {
    let (mut times, begun) = (Vec::new(), Instant::now());
    loop {
        let (input, start) = (prepare(), Instant::now());
        let result = black_box(work(input)?);
        times.push(start.elapsed().as_secs_f64());
        if begun.elapsed().as_secs_f64() > LEAST_SECONDS {
            times.sort_by(f64::total_cmp);
            return Ok((times[times.len() / 2], result));
        }
    }
}

fn read_json(path: &str) -> Result<Value> {
    Ok(serde_json::from_slice(&credence_files::read(path)?)?)
}

fn on_model<T>(model: &str, work: impl Fn(&FactorGraph) -> prob::Result<T>) -> Result<Value> {
    let graph = FactorGraph::load(model)?;
    Ok(json!({"seconds": [timed(|| (), |()| Ok(work(&graph)?))?.0]}))
}

fn evidence(case: &Value) -> impl Iterator<Item = (&String, &str)> {
    let pairs = case["evidence"].as_object().into_iter().flatten();
    pairs.map(|(name, state)| (name, state.as_str().unwrap_or_default()))
}

fn queries(model: &str, cases: &Value) -> Result<Value> {
    type Answer = fn(Query, &Value) -> Result<Vec<f64>>;
    let all: Answer =
        |query, _| Ok(query.exact()?.iter().flat_map(|pair| pair.1).copied().collect());
    let one: Answer = |query, case| {
        Ok(query.marginal(case["target"].as_str().unwrap_or_default())?.values().into())
    };
    let load = timed(|| (), |()| Ok(FactorGraph::load(model)?))?.0;
    // Each pass gets a model and an engine that have seen no query.
    let each = |cases: &[Value], answer: Answer| {
        let pass = |graph: prob::Result<FactorGraph>| {
            let (engine, mut last) = (Engine::new(graph?), Vec::new());
            for case in cases {
                last = answer(engine.query().observe_all(evidence(case)), case)?;
            }
            Ok((last, engine))
        };
        timed(|| FactorGraph::load(model), pass)
            .map(|(seconds, (last, _))| (seconds / cases.len() as f64, last))
    };
    let [new, same] = ["cases", "same_vars"].map(|key| cases[key].as_array().context("no cases"));
    let (new, same) = (new?, same?);
    let (first, every, values, target) =
        (each(&new[..1], all)?, each(new, all)?, each(same, all)?, each(new, one)?);
    let answers = [every.1, target.1].concat();
    Ok(json!({"seconds": [load, first.0, every.0, values.0, target.0], "answers": answers}))
}

/// The seconds for all marginals and for all sensitivities of one posterior, as means over the cases.
fn sensitivity(model: &str, queries: &Value) -> Result<Value> {
    let graph = FactorGraph::load(model)?;
    let cases = queries["cases"].as_array().context("no cases")?;
    let each = |answer: &dyn Fn(Query, &str) -> prob::Result<()>| {
        let ask = |case: &Value| {
            answer(
                graph.query().observe_all(evidence(case)),
                case["target"].as_str().unwrap_or_default(),
            )
        };
        timed(|| (), |()| Ok(cases.iter().try_for_each(ask)?))
            .map(|(seconds, ())| seconds / cases.len() as f64)
    };
    let all = each(&|query, _| query.exact().map(drop))?;
    let sensitivities = each(&|query, target| query.sensitivity(target, StateIndex(0)).map(drop))?;
    Ok(json!({"seconds": [all, sensitivities]}))
}

/// The seconds for a batch on one thread and on two. Its cases observe the same variables as the
/// timed queries, in states that are drawn from the model.
fn batch(model: &str, queries: &Value) -> Result<Value> {
    let graph = FactorGraph::load(model)?;
    let patterns = queries["cases"].as_array().context("no cases")?;
    const TURNS: usize = 8;
    let draws = graph.query().sample(100_000 / graph.variables().len(), 0)?;
    let case = |row: usize| {
        let observe = |(name, _)| {
            Ok((graph.id(name)?, draws.states(name)?.nth(row).flatten().context("a state")?))
        };
        evidence(&patterns[row % patterns.len()]).map(observe).collect::<Result<Vec<_>>>()
    };
    let cases = (0..draws.rows()).map(case).collect::<Result<Vec<_>>>()?;
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let (pools, mut seconds) = ([pool(1)?, pool(2)?], [0.0; 2]);
    // Short turns, so that a change in the machine's speed falls on both alike.
    for _ in 0..TURNS {
        for (pool, sum) in pools.iter().zip(&mut seconds) {
            let work = |engine: Engine| Ok(pool.install(|| engine.query().batch(&cases)));
            *sum += timed(|| Engine::new(graph.clone()), work)?.0 / (TURNS * cases.len()) as f64;
        }
    }
    Ok(json!({"seconds": seconds}))
}
