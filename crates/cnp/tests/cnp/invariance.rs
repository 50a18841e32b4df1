//! What must not change a prediction, for all four models.

use cnp::ndarray::{Array2, Axis, concatenate, s};
use cnp::{Cnp, Device, Kind, Prediction, Rng};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::largest_gap;

struct Case {
    model: Cnp,
    x: Array2<f64>,
    y: Array2<f64>,
    targets: Array2<f64>,
    rng: Rng,
}

/// Numbers that an f32 holds exactly, on few enough values that some x come twice.
fn numbers(rng: &mut Rng, rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_simple_fn((rows, columns), || f64::from(rng.random_range(-60..60)) / 32.0)
}

/// Runs `property` on models of several shapes, with contexts of many sizes and missing values.
fn for_cases(property: impl Fn(&mut Case)) {
    let kinds = Device::available().into_iter().flat_map(|at| Kind::ALL.map(|kind| (at, kind)));
    for (device, kind) in kinds {
        for (seed, rows) in [0, 1, 2, 7, 50, 65, 300].into_iter().enumerate() {
            let most_inputs = if kind == Kind::Convolutional { 2 } else { 3 };
            let (inputs, outputs) = (1 + seed % most_inputs, 1 + seed / 2);
            let builder = Cnp::builder(inputs, outputs).kind(kind).width(32).layers(3);
            let model = builder.device(device).seed(seed as u64).build().unwrap();
            let mut rng = Rng::new(seed as u64);
            let [x, mut y] = [inputs, outputs].map(|columns| numbers(&mut rng, rows, columns));
            y.slice_mut(s![..;2, 1..]).fill(f64::NAN);
            property(&mut Case { model, x, y, targets: numbers(&mut rng, 9, inputs), rng });
        }
    }
}

impl Case {
    fn predict(&self, x: &Array2<f64>, y: &Array2<f64>) -> Prediction {
        self.model.condition(x, y).unwrap().predict(&self.targets).unwrap()
    }

    /// Asserts that this is the case's own prediction. Sums in another order round differently
    /// in each layer, so the two may be 64 roundings of an f32 apart.
    #[track_caller]
    fn check(&self, mean: &Array2<f64>, std_dev: &Array2<f64>) {
        let own = self.predict(&self.x, &self.y);
        let size = own.mean.iter().chain(&own.std_dev).fold(0.0, |size, x| x.abs().max(size));
        let gap = largest_gap(mean, &own.mean).max(largest_gap(std_dev, &own.std_dev));
        let roundings = gap / (size * f64::from(f32::EPSILON));
        assert!(roundings < 64.0, "{}: {roundings} roundings apart", self.model.kind());
    }
}

#[test]
fn the_order_of_the_context() {
    for_cases(|case| {
        let mut order = Vec::from_iter(0..case.x.nrows());
        order.shuffle(&mut case.rng);
        let found = case.predict(&case.x.select(Axis(0), &order), &case.y.select(Axis(0), &order));
        case.check(&found.mean, &found.std_dev);
        // The context is heeded, so that agreement means something.
        let moved = case.predict(&case.x, &(&case.y + 3.0));
        assert!(order.len() < 7 || largest_gap(&found.mean, &moved.mean) > 1e-3);
    });
}

#[test]
fn adding_points_later() {
    for_cases(|case| {
        let [(x, later_x), (y, later_y)] =
            [&case.x, &case.y].map(|all| all.view().split_at(Axis(0), all.nrows() / 3));
        let mut context = case.model.condition(&x, &y).unwrap();
        context.add(&later_x, &later_y).unwrap();
        assert!(context.add(&later_x, &(&later_y + 1e20)).is_err() || later_x.is_empty());
        assert_eq!(context.points(), case.x.nrows());
        let found = context.predict(&case.targets).unwrap();
        case.check(&found.mean, &found.std_dev);
    });
}

#[test]
fn the_other_targets() {
    for_cases(|case| {
        // The others reach far outside the context, and fill several chunks.
        let others = numbers(&mut case.rng, 400, case.model.inputs()) * 50.0;
        let all = concatenate![Axis(0), others, case.targets];
        let found = case.model.condition(&case.x, &case.y).unwrap().predict(&all).unwrap();
        let [mean, std_dev] = [found.mean, found.std_dev].map(|all| all.slice_move(s![400.., ..]));
        case.check(&mean, &std_dev);
    });
}

#[test]
fn points_with_no_y() {
    for_cases(|case| {
        let x = concatenate![Axis(0), case.targets, case.x];
        let y = concatenate![Axis(0), Array2::from_elem((9, case.y.ncols()), f64::NAN), case.y];
        let found = case.predict(&x, &y);
        case.check(&found.mean, &found.std_dev);
    });
}

/// The named distribution runs a padded batch on libtorch, as a GPU does.
#[cfg(feature = "torch")]
#[test]
fn padding_and_the_other_tasks_of_a_batch() {
    use cnp::ndarray::stack;
    use cnp::nn::{dist::Values, tch::Tensor, to_array, to_tensor};

    for_cases(|case| {
        let own = concatenate![Axis(1), case.x, case.y];
        let padded = concatenate![Axis(0), Array2::from_elem((5, own.ncols()), f64::NAN), own];
        let other = numbers(&mut case.rng, padded.nrows(), padded.ncols());
        let contexts = stack(Axis(0), &[padded.view(), other.view()].repeat(9)).unwrap();
        let x = case.targets.select(Axis(0), &Vec::from_iter((0..18).map(|row| row / 2)));
        let values =
            Values::batch(18).with("x", to_tensor(&x)).with("context", to_tensor(&contexts));

        // Two draws with known noise agree only if both the mean and the deviation do.
        let distribution = case.model.distribution("y", "x", "context").unwrap();
        let [(y, noise), (other_y, other_noise)] = [0, 1].map(|seed| {
            let draw = distribution.sample(&values, &mut Rng::new(seed)).unwrap();
            let y = draw.get("y").unwrap();
            let noise = Rng::new(seed).normal(&y.size(), y.device()).unwrap();
            let own = |all: &Tensor| -> Array2<f64> { to_array(&all.slice(0, 0, 18, 2)).unwrap() };
            (own(y), own(&noise))
        });
        let alone = case.predict(&case.x, &case.y);
        for (y, noise) in [(y, noise), (other_y, other_noise)] {
            case.check(&(y - noise * &alone.std_dev), &alone.std_dev);
        }
    });
}
