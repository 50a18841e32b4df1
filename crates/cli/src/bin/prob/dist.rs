//! `prob dist`: one distribution's figures, draws and picture, or the families that fit a column.

use std::path::{Path, PathBuf};

use anyhow::Result;
use credence_cli::arguments::check_output;
use credence_cli::{Chart, density_chart, histogram_chart, json_number, print, progress, table};
use credence_files::TableWriter;
use prob::dist::{Fitted, Univariate};
use prob::rand::SeedableRng;
use prob::rand::rngs::Xoshiro256PlusPlus;
use serde_json::{Map, Value, json};

use super::cases::Reading;

/// Describe a distribution or draw from it, or find the families that fit a column
#[derive(clap::Args)]
#[command(after_help = help())]
pub struct Args {
    /// The family, as listed below; with --fit, those to try, with commas between them [default: all]
    #[arg(required_unless_present = "fit")]
    family: Option<String>,

    /// Its parameters
    #[arg(value_name = "NAME=VALUE", value_parser = parameter, conflicts_with = "fit")]
    parameters: Vec<(String, Vec<f64>)>,

    /// Give the density, CDF and upper tail at these points
    #[arg(long, value_name = "X,Y", allow_hyphen_values = true, value_delimiter = ',', value_parser = number)]
    at: Vec<f64>,

    /// Give the least values whose CDF reaches these probabilities
    #[arg(long, value_name = "P,Q", allow_hyphen_values = true, value_delimiter = ',', value_parser = number)]
    quantile: Vec<f64>,

    /// Write so many draws as CSV, in place of the figures
    #[arg(short = 'n', long, alias = "sample", value_name = "N", conflicts_with_all = ["at", "quantile"])]
    samples: Option<u64>,

    /// Fixes the draws
    #[arg(long, default_value_t = 0, requires = "samples")]
    seed: u64,

    /// Where to write the draws
    #[arg(short, long, value_name = "FILE", default_value = "-", requires = "samples")]
    output: PathBuf,

    /// Fit the families to a column of this table, and rank them by AIC
    #[arg(long, value_name = "FILE.csv", conflicts_with_all = ["at", "quantile", "samples"])]
    fit: Option<PathBuf>,

    /// The column to fit, if the table has several
    #[arg(long, value_name = "COL", requires = "fit")]
    column: Option<String>,

    /// Draw the density, or the data and the best fits, into an SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    reading: Reading,
}

impl Args {
    pub fn run(&self, json: bool) -> Result<()> {
        if let Some(path) = &self.plot {
            check_output(path, self.fit.iter().chain(self.samples.map(|_| &self.output)))?;
            Chart::check_name(path)?;
        }
        if let Some(table) = &self.fit {
            return self.rank(table, json);
        }
        let parameters: Vec<_> =
            self.parameters.iter().map(|(name, x)| (&name[..], &x[..])).collect();
        let distribution =
            prob::dist::by_name(self.family.as_deref().unwrap_or_default(), &parameters)?;
        let quantiles =
            self.quantile.iter().map(|&p| distribution.quantile(p)).collect::<prob::Result<_>>()?;
        if let Some(path) = &self.plot {
            density_chart(&*distribution)?.save(path)?;
        }
        match self.samples {
            Some(count) => self.draw(&*distribution, count, json),
            None => self.describe(&*distribution, quantiles, json),
        }
    }

    fn describe(
        &self,
        distribution: &dyn Univariate,
        quantiles: Vec<f64>,
        json: bool,
    ) -> Result<()> {
        let moments = distribution.moments();
        let overall = [
            ("mean", moments.mean),
            ("variance", moments.variance),
            ("skewness", moments.skewness),
            ("excess_kurtosis", moments.excess_kurtosis),
            ("entropy", Some(distribution.entropy())),
        ];
        let each =
            |function: &dyn Fn(f64) -> f64| Vec::from_iter(self.at.iter().map(|&x| function(x)));
        let at_points = [
            ("density", &self.at, each(&|x| distribution.density(x))),
            ("ln_density", &self.at, each(&|x| distribution.ln_density(x))),
            ("cdf", &self.at, each(&|x| distribution.cdf(x))),
            ("survival", &self.at, each(&|x| distribution.survival(x))),
            ("quantile", &self.quantile, quantiles),
        ];
        if json {
            let mut object =
                Map::from_iter(overall.map(|(key, x)| (key.into(), x.map(json_number).into())));
            for (key, _, values) in at_points.into_iter().filter(|it| !it.2.is_empty()) {
                let list = || values.iter().copied().map(json_number).collect();
                object.insert(
                    key.into(),
                    if let [only] = values[..] { json_number(only) } else { list() },
                );
            }
            return Ok(print(Value::Object(object))?);
        }
        let mut rows = Vec::from_iter(
            overall.map(|(name, x)| [name.into(), x.map_or("undefined".into(), |x| digits(x, 12))]),
        );
        for (key, points, values) in at_points {
            let name =
                |point| if points.len() == 1 { key.into() } else { format!("{key}({point})") };
            // Twelve digits are all that can be vouched for.
            rows.extend(points.iter().zip(values).map(|(point, x)| [name(point), digits(x, 12)]));
        }
        Ok(print(table([&distribution.to_string(), "value"], rows))?)
    }

    fn draw(&self, distribution: &dyn Univariate, count: u64, json: bool) -> Result<()> {
        check_output(&self.output, [])?;
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let draws = (0..count).map(|_| distribution.sample(&mut random));
        if json {
            return super::sample::write_json_lines(&self.output, |write| {
                draws.into_iter().try_for_each(|x| write(json!({"x": json_number(x)})))
            });
        }
        let (mut table, is_count) =
            (TableWriter::create(&self.output, ["x"])?, distribution.support().discrete);
        for x in draws {
            if is_count {
                table.text(&x.to_string())
            } else {
                table.number(x)
            }
            table.end_row()?;
        }
        Ok(table.commit()?)
    }

    fn rank(&self, path: &Path, json: bool) -> Result<()> {
        const PLOTTED: usize = 3;
        let bar = progress::spinner("fitting");
        let data = prob::dist::read_column(
            self.reading.format.source(path),
            self.column.as_deref(),
            &self.reading.missing,
        )?;
        let fits = prob::dist::rank(
            &data,
            &Vec::from_iter(self.family.iter().flat_map(|list| list.split(','))),
        )?;
        drop(bar);
        if let Some(path) = &self.plot {
            let best = Vec::from_iter(
                fits.iter().take(PLOTTED).map(|fit| (fit.family, &*fit.distribution)),
            );
            histogram_chart(self.column.as_deref().unwrap_or("x"), &data, &best).save(path)?;
        }
        let missing = data.iter().filter(|x| x.is_nan()).count();
        if json {
            let describe = |fit: &Fitted| {
                json!({"family": fit.family, "parameters": Value::from_iter(fit.parameters.iter().copied()),
                       "ln_likelihood": json_number(fit.ln_likelihood), "aic": json_number(fit.aic),
                       "ks_statistic": fit.ks_statistic, "p_value": fit.p_value})
            };
            return Ok(print(
                json!({"rows": data.len(), "missing": missing, "fits": Vec::from_iter(fits.iter().map(describe))}),
            )?);
        }
        let row = |fit: &Fitted| {
            let parameters =
                fit.parameters.iter().map(|&(name, x)| format!(" {name}={}", digits(x, 6)));
            let p_value = fit.p_value.map_or("-".into(), |p| digits(p, 3));
            [
                fit.family.to_owned() + &String::from_iter(parameters),
                format!("{:.1}", fit.aic),
                format!("{:.4}", fit.ks_statistic),
                p_value,
            ]
        };
        print(table(
            ["distribution", "AIC", "KS statistic", "chi-squared p"],
            fits.iter().map(row),
        ))?;
        Ok(print(format_args!(
            "fitted to {} numbers; {missing} are missing",
            data.len() - missing
        ))?)
    }
}

/// `x` to so many significant digits.
fn digits(x: f64, count: usize) -> String {
    format!("{:?}", format!("{x:.*e}", count - 1).parse().unwrap_or(x) + 0.0)
}

fn help() -> String {
    let families: Vec<_> = prob::dist::families().collect();
    format!(
        "Families, for which SciPy's names and parameters work too:\n  {}\n\nExamples:\n  \
         prob dist binomial n=10 p=0.25 --at 2,3 --plot bars.svg\n  \
         prob dist categorical p=0.2,0.3,0.5 --quantile 0.9\n  \
         prob dist lognorm s=0.5 scale=40 -n 1000 -o draws.csv\n  \
         prob dist --fit penguins.csv --column mass --plot fits.svg",
        families.join("\n  ")
    )
}

/// A name, and the numbers after its `=`.
pub fn parameter(text: &str) -> Result<(String, Vec<f64>), String> {
    let (name, values) = text.rsplit_once('=').ok_or("write it as NAME=VALUE, such as p=0.25")?;
    Ok((name.into(), values.split(',').map(number).collect::<Result<_, _>>()?))
}

pub fn number(text: &str) -> Result<f64, String> {
    let parsed = text.trim().parse().ok().filter(|x: &f64| !x.is_nan());
    parsed.ok_or_else(|| format!("`{text}` is not a number"))
}
