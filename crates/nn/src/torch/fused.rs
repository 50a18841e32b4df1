//! Steps for a small, plain MLP on a GPU: one kernel, compiled for that network, takes many.

use std::ops::Range;

use credence_kernels::padded;
use rand::Rng as _;
use tch::{Kind, Tensor};

use super::on_device::Buffers;
use super::plan::DevicePlan;
use crate::cuda::{self, Gpu, Kernel};
use crate::rng::Purpose;
use crate::train::Settings;
use crate::train::plan::Plan;
use crate::train::rule::Rule;
use crate::{Architecture, Loss, Result, Rng};

pub(super) struct Fused {
    kernel: Kernel,
    blocks: usize,
    /// The batch, and what each layer makes of it.
    room: Tensor,
    /// The counter at which the blocks wait for each other.
    arrivals: Tensor,
    /// Each layer's key for dropout.
    keys: Tensor,
}

/// Beyond this many multiplications in a forward pass, cuBLAS gains more than its launches cost.
const MOST_WORK: usize = 1 << 29;
/// The compiler's time grows with the depth.
const MOST_LAYERS: usize = 12;
/// A launch stays short, since a GPU that drives a display ends a long one.
const STEPS_OF_A_LAUNCH: usize = 128;
/// These two are as `cuda/product.cu` expects.
const THREADS: u32 = 512;
const SHARED_BYTES: u32 = 64 << 10;

impl Fused {
    /// `None` where the network has layer norm, or is too large to gain.
    pub fn new(
        gpu: &'static Gpu,
        architecture: &Architecture,
        loss: Loss,
        settings: &Settings,
        batch_size: usize,
    ) -> Result<Option<Self>> {
        let (sizes, blocks) = (&architecture.sizes, gpu.multiprocessors()?);
        let shape = Shape::new(sizes, batch_size, blocks);
        let weights: usize = sizes.windows(2).map(|pair| padded(pair[0]) * padded(pair[1])).sum();
        if weights.saturating_mul(shape.rows.max(64)) > MOST_WORK
            || architecture.layer_norm
            || sizes.len() - 1 > MOST_LAYERS.min(blocks / 2)
        {
            return Ok(None);
        }
        let source = shape.source(architecture, loss, &Rule::new(&settings.optimizer, 0, 1.0));
        let device = tch::Device::Cuda(gpu.index());
        // These are the keys that autograd's steps draw, so both drop the same units.
        let mut rng = Rng::stream(settings.seed, Purpose::Step, 0);
        let keys: Vec<i64> = sizes.iter().map(|_| rng.next_u64() as i64).collect();
        let room = (2 + 2 * sizes.len()) * shape.slot;
        Ok(Some(Self {
            kernel: gpu.kernel(&source, "train")?.with_shared_memory(SHARED_BYTES)?,
            blocks,
            room: Tensor::f_zeros(room as i64, (Kind::Float, device))?,
            arrivals: Tensor::f_zeros(1, (Kind::Int, device))?,
            keys: Tensor::from_slice(&keys).f_to(device)?,
        }))
    }

    /// Queues these steps of the epoch.
    pub fn run(
        &mut self,
        state: &Buffers,
        plan: &DevicePlan,
        epoch: &Plan,
        steps: Range<usize>,
    ) -> Result<()> {
        for start in steps.clone().step_by(STEPS_OF_A_LAUNCH) {
            let _ = self.arrivals.f_zero_()?;
            let arguments = [
                (&state.weights).into(),
                state.moments.first().into(),
                state.moments.get(1).into(),
                (&self.room).into(),
                (&self.arrivals).into(),
                (&self.keys).into(),
                (&plan.data[0]).into(),
                (&plan.data[1]).into(),
                plan.data.get(2).into(),
                (&plan.order).into(),
                epoch.order.len().into(),
                (&plan.rules).into(),
                (&plan.losses).into(),
                epoch.first_step.into(),
                start.into(),
                steps.end.min(start + STEPS_OF_A_LAUNCH).into(),
            ];
            // SAFETY: the kernel was compiled for these shapes, and the data has been checked.
            unsafe { self.kernel.launch_together(self.blocks, THREADS, &arguments) }?;
        }
        Ok(())
    }
}

/// How a batch is laid out and shared among the blocks.
struct Shape {
    batch_size: usize,
    blocks: usize,
    /// How many rows a block takes through the small layers.
    own_rows: usize,
    /// The batch size, rounded up to whole shares.
    rows: usize,
    /// The floats of the widest layer's values, or of the targets with their two extra columns.
    slot: usize,
}

impl Shape {
    fn new(sizes: &[usize], batch_size: usize, blocks: usize) -> Self {
        let own_rows = batch_size.div_ceil(blocks).next_multiple_of(4);
        let rows = batch_size.next_multiple_of(own_rows);
        let slot = rows * padded(sizes.iter().max().map_or(0, |widest| widest + 2));
        Self { batch_size, blocks, own_rows, rows, slot }
    }

    fn source(&self, architecture: &Architecture, loss: Loss, rule: &Rule) -> String {
        let Self { batch_size, blocks, own_rows, rows, slot } = self;
        let Architecture { sizes, activation, bias, dropout, .. } = architecture;
        let (layers, method, kept) = (sizes.len() - 1, rule.method(), 1.0 - dropout);
        let sizes = sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        let constants = format!(
            "constexpr int LAYERS = {layers}, SIZES[] = {{{sizes}}}, BIAS = {bias};
            constexpr int BATCH = {batch_size}, ROWS = {rows}, OWN_ROWS = {own_rows};
            constexpr int BLOCKS = {blocks}, SLOT = {slot}, METHOD = {method};
            constexpr float DROPOUT = {dropout:?}, KEPT_SCALE = 1 / {kept:?}, MIN_STD_DEV = {:?};
            constexpr Activation ACTIVATION = {activation:?};
            constexpr Loss LOSS = {loss:?};\n",
            Loss::MIN_STD_DEV
        );
        [cuda::RANDOM, cuda::UPDATE, cuda::FORMULAS, cuda::PRODUCT, &constants, cuda::MLP].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Adam, Mlp};

    #[test]
    fn the_kernels_compile_without_a_gpu() {
        if !cuda::is_linked() {
            return eprintln!("skipped: this libtorch has no CUDA");
        }
        let mlp = Mlp::builder([200, 130, 9, 4]).dropout(0.1).build().unwrap();
        let (architecture, rule) = (mlp.architecture(), Rule::new(&Adam::new(0.1).into(), 0, 1.0));
        let source =
            Shape::new(&architecture.sizes, 50, 40).source(architecture, Loss::CrossEntropy, &rule);
        for architecture in [75, 80, 86, 89, 90, 100, 120] {
            let cubin = cuda::nvrtc::compile(&source, architecture).unwrap();
            assert!(cubin.starts_with(b"\x7fELF"), "sm_{architecture} gave no machine code");
            for name in ["draw", "update", "train"] {
                assert!(String::from_utf8_lossy(&cubin).contains(&format!(".text.{name}\0")));
            }
        }
    }
}
