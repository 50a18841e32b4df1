//! The accuracy of `cnp` on real series: forecasts beside statsforecast's, and panels.

use anyhow::Result;
use xshell::Shell;

use super::{Args, script};
use crate::{cargo, python};

/// Prints a table of each, with a seed for each repeat.
pub fn run(args: &Args) -> Result<()> {
    let peers = python::install_modules("series-peers", &["statsforecast==2.1.*"], "about 150 MB")?;
    let (forecasts, panels) = (cargo::build("cnp")?, cargo::build("compare_series")?);
    let (folder, seeds) = (args.data.join("series/benchmark"), args.repeats.to_string());
    let sh = Shell::new()?;
    python::python(&sh, &[&peers])?
        .args([&script("series_compare.py"), &forecasts, &folder])
        .args(["--only", &args.only, "--repeats", &seeds])
        .run()?;
    println!();
    let panels = sh.cmd(panels).arg(folder).args([&seeds, &args.only]);
    Ok(panels.env("RAYON_NUM_THREADS", "1").quiet().run()?)
}
