//! `nn export`.

use std::path::PathBuf;

use anyhow::Result;
use credence_cli::arguments::check_outputs;
use nn::Model;

use super::predict::Level;
use super::training::Common;

#[derive(clap::Args)]
pub struct Args {
    /// The model file
    model: PathBuf,
    /// The ONNX file to write
    #[arg(short, long, value_name = "FILE.onnx")]
    output: PathBuf,
    #[command(flatten)]
    level: Level,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    check_outputs(&[&args.output], &[&args.model])?;
    let model = Model::load(&args.model, common.device)?;
    Ok(model.export_onnx(&args.output, args.level.of(&model)?)?)
}
