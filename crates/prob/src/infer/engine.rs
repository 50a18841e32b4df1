//! A model that is ready for many questions.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::Query;
use crate::FactorGraph;
use crate::contract::{Goal, Memory, Network, Plan, Refusal};

/// The bytes that one exact answer may take, unless a query sets its own budget: 4 GB.
pub const DEFAULT_MEMORY: u64 = 4_000_000_000;

/// A model that keeps its compiled plans and its working memory from one query to the next.
///
/// Which tables matter depends on the question, so each shape of question is compiled when it
/// first comes. Threads may share an engine, and each then works in memory of its own. The answers
/// are those of [`FactorGraph::query`], to the last bit.
#[derive(Debug)]
pub struct Engine {
    graph: Arc<FactorGraph>,
    pool: Pool,
}

/// The workspaces that no thread is using.
#[derive(Debug, Default)]
pub(super) struct Pool(Mutex<Vec<Workspace>>);

impl Engine {
    /// Takes a graph, or an `Arc` of one.
    pub fn new(graph: impl Into<Arc<FactorGraph>>) -> Self {
        Self { graph: graph.into(), pool: Pool::default() }
    }

    /// The model.
    pub fn graph(&self) -> &FactorGraph {
        &self.graph
    }

    /// Starts a question.
    pub fn query(&self) -> Query<'_> {
        Query::new(&self.graph, Some(&self.pool))
    }
}

impl Pool {
    pub fn lend<T>(&self, work: impl FnOnce(&mut Workspace) -> T) -> T {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut workspace = idle().pop().unwrap_or_default();
        let result = work(&mut workspace);
        if workspace.memory.footprint() > KEPT_MEMORY {
            workspace.memory = Memory::default();
        }
        idle().push(workspace);
        result
    }
}

/// Working memory above this many bytes is given back after the query.
const KEPT_MEMORY: usize = 1 << 29;

/// The bytes of plans that one workspace keeps.
const KEPT_PLANS: usize = 1 << 21;

/// What one thread needs to answer questions.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pub(super) memory: Memory,
    plans: HashMap<Request, Arc<Plan>>,
    plan_bytes: usize,
}

/// The arguments of [`Plan::new`], with the patience as bits.
type Request = (Network, Goal, u64, u64);

impl Workspace {
    /// [`Plan::new`], remembered.
    pub(super) fn plan(
        &mut self,
        network: Network,
        goal: Goal,
        budget: u64,
        patience: f64,
    ) -> Result<Arc<Plan>, Refusal> {
        let request = (network, goal, budget, patience.to_bits());
        if let Some(plan) = self.plans.get(&request) {
            return Ok(plan.clone());
        }
        let plan = Arc::new(Plan::new(&request.0, &request.1, budget, patience)?);
        self.plan_bytes += plan.footprint();
        if self.plan_bytes > KEPT_PLANS {
            self.plans.clear();
            self.plan_bytes = plan.footprint();
        }
        self.plans.insert(request, plan.clone());
        Ok(plan)
    }
}
