//! `prob dist`: one distribution's figures and picture.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::{density_chart, json_number, print, table};
use serde_json::{Map, Value};

/// Describe a distribution: moments, density, CDF, quantile and a plot
#[derive(clap::Args)]
#[command(after_help = help())]
pub struct Args {
    /// The family, as listed below
    family: String,

    /// Its parameters
    #[arg(value_name = "NAME=VALUE", value_parser = parameter)]
    parameters: Vec<(String, Vec<f64>)>,

    /// Give the density, CDF and upper tail here
    #[arg(long, value_name = "X", allow_hyphen_values = true, value_parser = number)]
    at: Option<f64>,

    /// Give the least value whose CDF reaches this probability
    #[arg(long, value_name = "P", allow_hyphen_values = true, value_parser = number)]
    quantile: Option<f64>,

    /// Draw the density into an SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let parameters: Vec<_> = args.parameters.iter().map(|(name, x)| (&name[..], &x[..])).collect();
    let distribution = prob::dist::by_name(&args.family, &parameters)?;
    let moments = distribution.moments();
    let mut figures = vec![
        ("mean", moments.mean),
        ("variance", moments.variance),
        ("skewness", moments.skewness),
        ("excess_kurtosis", moments.excess_kurtosis),
        ("entropy", Some(distribution.entropy())),
    ];
    if let Some(x) = args.at {
        figures.extend([
            ("density", Some(distribution.density(x))),
            ("ln_density", Some(distribution.ln_density(x))),
            ("cdf", Some(distribution.cdf(x))),
            ("survival", Some(distribution.survival(x))),
        ]);
    }
    if let Some(p) = args.quantile {
        figures.push(("quantile", Some(distribution.quantile(p)?)));
    }
    if let Some(path) = &args.plot {
        credence_cli::arguments::check_output(path, [])?;
        density_chart(&*distribution)?.save(path)?;
    }

    if json {
        let object: Map<_, _> =
            figures.into_iter().map(|(key, x)| (key.into(), x.map(json_number).into())).collect();
        return Ok(print(Value::Object(object))?);
    }
    // Twelve digits are all that can be vouched for.
    let text = |x: f64| format!("{:?}", format!("{x:.11e}").parse().unwrap_or(x) + 0.0);
    let row = |(name, x): (&str, Option<f64>)| [name.into(), x.map_or("undefined".into(), text)];
    Ok(print(table([&distribution.to_string(), "value"], figures.into_iter().map(row)))?)
}

fn help() -> String {
    let families: Vec<_> = prob::dist::families().collect();
    format!(
        "Families:\n  {}\n\nExamples:\n  prob dist binomial n=10 p=0.25 --at 2 --plot bars.svg\n  \
         prob dist categorical p=0.2,0.3,0.5 --quantile 0.9",
        families.join("\n  ")
    )
}

fn parameter(text: &str) -> Result<(String, Vec<f64>), String> {
    let (name, values) = text.split_once('=').ok_or("write it as NAME=VALUE, such as p=0.25")?;
    Ok((name.into(), values.split(',').map(number).collect::<Result<_, _>>()?))
}

pub fn number(text: &str) -> Result<f64, String> {
    let parsed = text.trim().parse().ok().filter(|x: &f64| !x.is_nan());
    parsed.ok_or_else(|| format!("`{text}` is not a number"))
}
