//! The four neural processes on real series, beside a multivariate Gaussian of the whole curve.

use std::time::Instant;

use anyhow::{Context, Result};
use cnp::{Cnp, Columns, Kind, Member, Prediction, Series, Task};
use ndarray::{Array1, Array2, Axis};

use crate::{Section, Setting};

/// Three random points of each test series are given, 100 times over.
pub fn run(setting: &Setting, section: &mut Section) -> Result<()> {
    let folder = setting.data("series")?;
    let columns = Columns::new("country", ["year"], ["life_exp"]);
    let (test, known) =
        Series::read(folder.join("gapminder.csv"), &columns)?.partition(|at, _| at % 5 == 4);
    let split = known.hold_out(setting.seed)?;
    compare(setting, section, "gapminder", [&known, &split.0, &split.1, &test], [-2.20, 2.37])?;

    // The three stations see nearly the same weather, so whole days are held out.
    let day =
        |member: &Member| member.name.rsplit('-').next().and_then(|day| day.parse::<u8>().ok());
    let columns = Columns::new("series", ["hour"], ["temp_f"]);
    let all = Series::read(folder.join("nyc_weather.csv"), &columns)?;
    let (test, known) = all.partition(|_, member| day(member) >= Some(25));
    let split = known.partition(|_, member| day(member).is_some_and(|day| day % 6 > 0));
    compare(setting, section, "weather", [&known, &split.0, &split.1, &test], [-2.29, 3.02])?;
    Ok(())
}

fn compare(
    setting: &Setting,
    section: &mut Section,
    name: &str,
    [known, train, held_out, test]: [&Series; 4],
    [ln_likelihood, rmse]: [f64; 2],
) -> Result<()> {
    let gaussian = Gaussian::fit(known)?;
    let bar = test.evaluate(3, 100, setting.seed, |task| gaussian.predict(task))?.score;
    section.near(
        &format!("{name}, Gaussian: log-likelihood"),
        ln_likelihood,
        bar.ln_likelihood,
        0.05,
    );
    section.near(&format!("{name}, Gaussian: RMSE"), rmse, bar.rmse(), 0.15);

    let default = train.model_builder().device(setting.device).seed(setting.seed);
    for kind in Kind::ALL {
        let (mut model, start) = (default.clone().kind(kind).build()?, Instant::now());
        let trainer = super::watched(Cnp::trainer(), &format!("{name}, {kind}"), setting);
        model.fit_series(train, held_out, None, trainer)?;
        // As in `cnp train`, a random split is taken back, and one that was given stays held out.
        model.absorb(if name == "gapminder" { known } else { train })?;
        let seconds = start.elapsed().as_secs_f64();
        let score = test.evaluate(3, 100, setting.seed, |task| model.predict(task))?.score;
        let (ours, coverage) = (score.ln_likelihood, score.coverage_95);
        let figures = [
            (
                "log-likelihood",
                ours,
                format!("above {:.3}", bar.ln_likelihood),
                ours > bar.ln_likelihood,
            ),
            ("RMSE", score.rmse(), format!("below {:.3}", bar.rmse()), score.rmse() < bar.rmse()),
            ("coverage", coverage, "0.92 to 0.98".into(), (0.92..=0.98).contains(&coverage)),
        ];
        let is_default = kind == default.clone().build()?.kind();
        for (figure, ours, reference, passed) in figures {
            let (figure, ours) = (format!("{name}, {kind}: {figure}"), format!("{ours:.3}"));
            match is_default {
                true => section.check(&figure, reference, ours, passed),
                false => section.report(&figure, "", ours),
            }
        }
        section.report(&format!("{name}, {kind}: seconds to train"), "", format!("{seconds:.0}"));
    }
    Ok(())
}

/// The mean and covariance of a series' values at the x that all series share.
struct Gaussian {
    places: Vec<f64>,
    mean: Array1<f64>,
    covariance: Array2<f64>,
}

impl Gaussian {
    /// It takes the series that have each x once.
    fn fit(series: &Series) -> Result<Self> {
        let mut places = Vec::from_iter(series.members().iter().flat_map(|one| &one.x).copied());
        places.sort_by(f64::total_cmp);
        places.dedup();
        let whole = series.members().iter().filter(|member| member.x.iter().eq(&places));
        let curves = ndarray::concatenate(Axis(0), &Vec::from_iter(whole.map(|one| one.y.t())))?;
        let mean = curves.mean_axis(Axis(0)).context("no series is whole")?;
        let centred = &curves - &mean;
        let covariance = centred.t().dot(&centred) / (curves.nrows() - 1) as f64;
        Ok(Self { places, mean, covariance })
    }

    /// Conditions on one point after another.
    fn predict(&self, task: &Task) -> cnp::Result<Prediction> {
        // Noise of a thousandth of the variance keeps it from trusting a hundred curves too much.
        let noise = 1e-3 * self.covariance.diag().mean().unwrap_or_default();
        let place = |x: &f64| self.places.partition_point(|at| at < x).min(self.places.len() - 1);
        let (mut mean, mut covariance) = (self.mean.clone(), self.covariance.clone());
        for (at, y) in task.context_x.iter().map(place).zip(&task.context_y) {
            let shared = covariance.select(Axis(1), &[at]);
            let gain = &shared / (covariance[[at, at]] + noise);
            let surprise = y - mean[at];
            mean.scaled_add(surprise, &gain.column(0));
            covariance -= &gain.dot(&shared.t());
        }
        let places = task.target_x.map(place);
        Prediction::new(
            places.map(|&at| mean[at]),
            places.map(|&at| (covariance[[at, at]] + noise).sqrt()),
        )
    }
}
