//! The processes of an MPI job, and what they tell one another.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::share::Share;
use crate::{Device, Error, Result};

#[cfg_attr(feature = "mpi", path = "mpi.rs")]
#[cfg_attr(not(feature = "mpi"), path = "absent.rs")]
mod world;

/// This process's place among those that `mpirun` started. The default is a process alone.
///
/// Give it to [`Trainer::ranks`](crate::Trainer::ranks), for one training at a time. Several ranks
/// need the feature `mpi`. A rank that ends without [`finish`](Self::finish) makes `mpirun` end
/// the others.
///
/// ```
/// let ranks = nn::Ranks::join()?;
/// let inputs = nn::ndarray::array![[0.0], [1.0]];
/// let data = nn::Dataset::values(&inputs, &inputs)?;
/// let mut mlp = nn::Mlp::builder([1, 1]).device(ranks.device(nn::Device::Auto)?).build()?;
/// let trainer = nn::Trainer::new(nn::Sgd::new(0.1)).ranks(ranks);
/// let history = trainer.fit(&mut mlp, nn::Loss::SquaredError, &data)?;
/// ranks.finish();
/// if ranks.is_first() {
///     assert!(history.last_loss() < history.first_loss());
/// }
/// # Ok::<(), nn::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ranks {
    index: usize,
    count: usize,
    local_index: usize,
    local_count: usize,
}

impl Default for Ranks {
    fn default() -> Self {
        Self { index: 0, count: 1, local_index: 0, local_count: 1 }
    }
}

impl Ranks {
    /// Joins the job, if a launcher started this process as one of several. Otherwise MPI is not
    /// started. Call it once. It fails for one of several tasks that `srun` started without MPI,
    /// since each would train alone and all would write the same files.
    pub fn join() -> Result<Self> {
        match started_ranks(|name| std::env::var(name).ok()?.parse().ok())? {
            ..=1 => Ok(Self::default()),
            started => {
                let ranks = world::join()?;
                // Under another MPI's launcher, each process takes itself for the only one.
                let allowed = format!("the {started} started; use the launcher of the linked MPI");
                Error::check(ranks.count == started, "the rank count", ranks.count, &allowed)?;
                Ok(ranks)
            }
        }
    }

    /// This rank's number, from 0.
    pub fn index(self) -> usize {
        self.index
    }

    /// How many ranks there are.
    pub fn count(self) -> usize {
        self.count
    }

    /// How many of them are on this machine.
    pub fn local_count(self) -> usize {
        self.local_count
    }

    /// Whether this is rank 0, which should be the one to print and to write files.
    pub fn is_first(self) -> bool {
        self.index == 0
    }

    /// This rank's device. A machine's ranks take its GPUs in turn, starting at the chosen one.
    pub fn device(self, chosen: Device) -> Result<Device> {
        chosen.select_in_turn(self.local_index)
    }

    /// Waits for the others to do the same, and leaves the job. Call it once, after all training.
    pub fn finish(self) {
        if self.count > 1 {
            world::finish();
        }
    }

    /// Ends every rank with the exit code 1, whatever the launcher. Call it before `finish` only.
    pub fn abort(self) -> ! {
        if self.count > 1 {
            world::abort();
        }
        std::process::exit(1)
    }

    /// This rank's rows. Shares differ by one row at most, and some may be empty.
    pub(crate) fn share(self, batch_size: usize) -> Share {
        let start = |index| batch_size * index / self.count;
        Share { rows: start(self.index)..start(self.index + 1), batch_size }
    }

    /// Whether `condition` holds on any rank.
    pub(super) fn any(self, condition: bool) -> bool {
        let mut total = [f32::from(condition)];
        if self.count > 1 {
            world::sum(&[f32::from(condition)], &mut total);
        }
        total[0] > 0.0
    }

    /// The first rank's `value`, whose numbers must be finite.
    pub(super) fn of_first<T: Serialize + DeserializeOwned>(self, value: T) -> T {
        if self.count == 1 {
            return value;
        }
        let mut bytes = serde_json::to_vec(&value).expect("it is plain data");
        let mut length = (bytes.len() as u64).to_le_bytes();
        world::broadcast(&mut length);
        bytes.resize(u64::from_le_bytes(length) as usize, 0);
        world::broadcast(&mut bytes);
        if self.is_first() {
            return value;
        }
        serde_json::from_slice(&bytes).expect("every rank runs the same program")
    }

    /// Overwrites `values` with the first rank's.
    pub(super) fn copy_from_first(self, values: &mut [f32]) {
        world::broadcast(bytemuck::cast_slice_mut(values));
    }

    /// Replaces `means`, over this rank's `share`, by the means over the batch. `scratch` is kept
    /// between calls, since fresh memory would cost more than the sum.
    pub(crate) fn pool(self, means: &mut [f32], share: &Share, scratch: &mut Vec<f32>) {
        let weight = share.rows.len() as f32 / share.batch_size as f32;
        scratch.clear();
        scratch.extend(means.iter().map(|mean| mean * weight));
        world::sum(scratch, means);
    }
}

/// How many processes the launcher started, by the `number` in each of its environment variables.
fn started_ranks(number: impl Fn(&str) -> Option<usize>) -> Result<usize> {
    // These are from Open MPI, and from MPICH and Slurm's PMI-2.
    if let Some(count) = number("OMPI_COMM_WORLD_SIZE").or(number("PMI_SIZE")) {
        return Ok(count);
    }
    let tasks = number("SLURM_STEP_NUM_TASKS").unwrap_or(1);
    if tasks > 1 && number("PMIX_RANK").is_none() {
        return Err(Error::Ranks(format!(
            "srun started {tasks} tasks without MPI, so each would train alone; use \
             `srun --mpi=pmix` or mpirun to train together, or `srun -n 1` for each separate training"
        )));
    }
    Ok(tasks)
}

#[cfg(test)]
mod tests {
    #[test]
    fn several_slurm_tasks_need_mpi() {
        let started = |variables: &[(&str, usize)]| {
            super::started_ranks(|name| Some(variables.iter().find(|pair| pair.0 == name)?.1))
        };
        let four = ("SLURM_STEP_NUM_TASKS", 4);
        assert!(started(&[four]).unwrap_err().to_string().contains("srun --mpi=pmix"));
        assert_eq!(started(&[four, ("PMIX_RANK", 0)]).unwrap(), 4);
        assert_eq!(started(&[four, ("OMPI_COMM_WORLD_SIZE", 8)]).unwrap(), 8);
        // A batch script has the job's task count, but is one process.
        assert_eq!(started(&[("SLURM_NTASKS", 4)]).unwrap(), 1);
    }
}
