//! What the commands that ask about a model share: the model, and what is known.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use bytesize::ByteSize;
use credence_cli::arguments::{check_inputs, check_output, usage};
use credence_cli::{progress, warn};
use prob::{Engine, Evidence, FactorGraph, Query, VarId};

/// A model and its evidence.
#[derive(clap::Args)]
pub struct Question {
    #[command(flatten)]
    pub observed: Observed,

    /// Something was seen that has this likelihood under each state, such as xray=0.9,0.2
    #[arg(long, value_name = "VAR=L1,L2", value_parser = pair, help_heading = "Evidence")]
    soft: Vec<String>,

    /// Force a variable into a state, which cuts it off from its causes
    #[arg(long = "do", value_name = "VAR=STATE", value_parser = pair, help_heading = "Evidence")]
    forced: Vec<String>,

    /// The memory that an exact answer may take, on each thread
    #[arg(long, value_name = "SIZE", default_value = "4GB")]
    memory: ByteSize,
}

/// A model and its plain observations.
#[derive(clap::Args)]
pub struct Observed {
    /// The model: BIF, XMLBIF, Hugin NET, XDSL, DNE, DSC or UAI
    pub model: PathBuf,

    /// Observe a variable in a state
    #[arg(short, long, value_name = "VAR=STATE", value_parser = pair, help_heading = "Evidence")]
    evidence: Vec<String>,

    /// Read observations: a UAI evidence file, one VAR=STATE a line, or a JSON object
    #[arg(long, value_name = "FILE", help_heading = "Evidence")]
    evidence_file: Option<PathBuf>,

    /// State that this learnt arc runs from cause to effect, for --do
    #[arg(long, value_name = "PARENT->CHILD", help_heading = "Evidence")]
    confirm: Vec<String>,
}

impl Question {
    /// Loads the model, and hands `answer` a query that knows the evidence.
    pub fn ask(&self, answer: impl FnOnce(&FactorGraph, Query) -> Result<()>) -> Result<()> {
        let (graph, evidence) = self.observed.load()?;
        let engine = Engine::new(graph);
        let graph = engine.graph();
        let mut query = engine.query().memory(self.memory.as_u64()).observe_all(evidence);
        for text in &self.forced {
            let (id, state) = graph.assignment(text)?;
            query = query.intervene(id, state);
        }
        for text in &self.soft {
            let (id, numbers) = graph.assignment(text)?;
            let likelihood: Result<Vec<_>, _> =
                numbers.split(',').map(super::dist::number).collect();
            query = query
                .soft_evidence(id, likelihood.map_err(|fault| anyhow!("--soft {text}: {fault}"))?);
        }
        query.check()?;
        query.warnings().iter().for_each(warn);
        answer(graph, query)
    }

    pub fn has_evidence(&self) -> bool {
        self.observed.has_evidence() || !self.soft.is_empty() || !self.forced.is_empty()
    }
}

impl Observed {
    pub fn load(&self) -> Result<(FactorGraph, Evidence)> {
        check_inputs(self.inputs())?;
        let mut graph = load(&self.model)?;
        for text in &self.confirm {
            let (parent, child) = arc(text)?;
            graph.confirm_arc(parent, child)?;
        }
        let from_file = self.evidence_file.as_ref().map(|path| graph.load_evidence(path));
        let mut evidence = from_file.transpose()?.unwrap_or_default();
        self.evidence.iter().try_for_each(|text| evidence.add(&graph, text))?;
        evidence.warnings().iter().for_each(warn);
        Ok((graph, evidence))
    }

    pub fn has_evidence(&self) -> bool {
        !self.evidence.is_empty() || self.evidence_file.is_some()
    }

    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.model].into_iter().chain(&self.evidence_file)
    }

    /// Refuses an output that would replace the model or the evidence.
    pub fn check_output(&self, output: &Path) -> Result<()> {
        check_output(output, self.inputs())
    }
}

pub fn load(model: &Path) -> Result<FactorGraph> {
    let _bar = progress::spinner("reading the model");
    Ok(FactorGraph::load(model)?)
}

/// The variables that `names` give. Each is a name, or else a list of them with commas.
pub fn variables<'a>(
    graph: &FactorGraph,
    names: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<VarId>> {
    let mut ids = Vec::new();
    for text in names {
        match graph.id(text) {
            Ok(id) => ids.push(id),
            Err(_) => text.split(',').try_for_each(|name| graph.id(name).map(|id| ids.push(id)))?,
        }
    }
    Ok(ids)
}

/// A probability for people. It shows as 0 or 1 only if it is.
pub fn probability(p: f64) -> String {
    match p {
        0.0 | 1.0 => p.to_string(),
        ..1e-4 => format!("{p:.2e}"),
        0.999999.. => ">0.999999".into(),
        _ => format!("{p:.6}"),
    }
}

/// The two ends of an arc.
pub fn arc(text: &str) -> Result<(&str, &str)> {
    let ends = text.split_once("->").or_else(|| text.split_once(','));
    ends.ok_or_else(|| {
        usage(format!("`{text}` is no arc; write 'PARENT->CHILD' in quotes, or PARENT,CHILD"))
    })
}

pub fn pair(text: &str) -> Result<String, &'static str> {
    text.contains('=').then(|| text.into()).ok_or("it needs a `=`, as in smoke=yes")
}
