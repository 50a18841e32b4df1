//! `lm mix`.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::{json_number, print, progress, table};
use lm::Mixer;
use serde_json::json;

use super::common::{Form, Opening, readable};

/// Interpolates models, and saves them as one backoff model
///
/// The models may differ in their words and their order, but not in their tokenizer. It works in memory.
#[derive(clap::Args)]
#[command(after_help = "Example: lm mix web.lm medical.lm --tune notes.txt -o mixed.lm")]
pub struct Args {
    /// The models: ARPA, our binary format, or KenLM's tries
    #[arg(value_name = "MODEL", required = true, num_args = 2..)]
    models: Vec<PathBuf>,

    /// Take the weights under which this held-out text is likeliest
    #[arg(long, value_name = "TEXT")]
    tune: Option<PathBuf>,

    /// In place of that, a weight for each model [default: equal]
    #[arg(long, value_name = "X,X,...", value_delimiter = ',', conflicts_with = "tune")]
    weights: Option<Vec<f64>>,

    /// The new model: ARPA if its name ends in .arpa, .arpa.gz or .arpa.zst, else binary
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,

    #[command(flatten)]
    opening: Opening,

    #[command(flatten)]
    form: Form,
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let inputs = args.models.iter().chain(&args.tune).chain(&args.opening.splitting.tokenizer);
    args.form.check(inputs, [&args.output])?;
    let models =
        args.models.iter().map(|path| args.opening.open_other(path)).collect::<Result<Vec<_>>>()?;
    let mixture = args.form.read(args.tune.as_slice(), |text| {
        let _bar = progress::spinner("mixing");
        let mixer = args.weights.clone().into_iter().fold(Mixer::new(&models), Mixer::weights);
        let mixer = if args.tune.is_some() { mixer.tune_on(text) } else { mixer };
        Ok(mixer.mix_and_save(&args.output)?)
    })?;
    mixture.model.info().tokenizer.saving_warning(&args.output).iter().for_each(credence_cli::note);
    if json {
        let perplexity = mixture.perplexity.map(json_number);
        return Ok(print(json!({"weights": mixture.weights, "perplexity": perplexity}))?);
    }
    let row =
        |(path, weight): (&PathBuf, &f64)| [path.display().to_string(), format!("{weight:.4}")];
    print(table(["model", "weight"], args.models.iter().zip(&mixture.weights).map(row)))?;
    let held_out =
        |perplexity| format!("\nperplexity on the held-out text: {}", readable(perplexity, 4));
    Ok(mixture.perplexity.map(held_out).into_iter().try_for_each(print)?)
}
