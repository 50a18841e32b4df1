//! `cargo xtask data`: getting data sets into the cache, and checking them.

mod catalogue;
mod download;
mod sheet;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use sha2::{Digest, Sha256};

use crate::paths;
use catalogue::{DATA_SETS, DataFile, DataSet};

/// Which sets to get, and from where.
#[derive(clap::Args)]
pub struct Args {
    /// Which data sets [default: all that the source has]
    #[arg(value_parser = PossibleValuesParser::new(DATA_SETS.iter().map(|s| s.name).chain([CELEBA])))]
    names: Vec<String>,

    /// Import from this folder, and download nothing
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,

    /// Download from this address in place of the publishers'
    #[arg(long, value_name = "URL", conflicts_with = "from")]
    mirror: Option<String>,
}

const CELEBA: &str = "celeba";

/// Gets each set. One that fails does not stop the others.
pub fn run(args: &Args) -> Result<()> {
    let mut failures = Vec::new();
    let mut ready = 0;
    let mut report = |name: &'static str, outcome: Result<PathBuf>| match outcome {
        Ok(folder) => {
            ready += 1;
            println!("{name}: ready in {}", folder.display());
        }
        Err(error) => {
            eprintln!("{name}: {error:#}");
            failures.push(name);
        }
    };
    let wanted = |name: &str, offered: bool| match &args.names[..] {
        [] => offered,
        names => names.iter().any(|wanted| wanted == name),
    };
    for set in DATA_SETS {
        let offered = match &args.from {
            Some(from) => set.files.iter().any(|file| find(from, set, file).is_some()),
            None => set.address.is_some(),
        };
        if wanted(set.name, offered) {
            report(set.name, get(set, args));
        }
    }
    let celeba = args.from.iter().flat_map(|from| [from.clone(), from.join(CELEBA)]);
    let celeba = celeba.into_iter().find(|folder| folder.join(sheet::IMAGE_FOLDER).is_dir());
    if wanted(CELEBA, celeba.is_some()) {
        report(CELEBA, link_celeba(celeba));
    }
    ensure!(failures.is_empty(), "not ready: {}", failures.join(", "));
    ensure!(ready > 0, "the folder given to --from holds none of the data sets");
    Ok(())
}

/// The folder of each set that is whole. A damaged file is an error.
pub fn checked_folders() -> Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for set in DATA_SETS {
        folders.extend(checked(set)?);
    }
    folders.extend(Some(folder(CELEBA)?).filter(|celeba| celeba.exists()));
    Ok(folders)
}

/// Each set's name, and whether it is at hand.
pub fn states() -> Result<Vec<(&'static str, Result<String>)>> {
    let state = |set: &DataSet| {
        Ok(match checked(set)? {
            Some(_) => "ready".into(),
            None => format!("not fetched; run `cargo xtask data {}`", set.name),
        })
    };
    Ok(DATA_SETS.iter().map(|set| (set.name, state(set))).collect())
}

fn folder(name: &str) -> Result<PathBuf> {
    Ok(paths::cache()?.join("data").join(name))
}

fn checked(set: &DataSet) -> Result<Option<PathBuf>> {
    let folder = folder(set.name)?;
    if !set.files.iter().all(|file| folder.join(file.name).exists()) {
        return Ok(None);
    }
    for file in set.files {
        read_checked(&folder.join(file.name), file)
            .with_context(|| format!("run `cargo xtask data {}` again", set.name))?;
    }
    if set.is_sheet {
        sheet::cut(&folder.join(set.files[0].name), &folder.join(set.files[1].name), &folder)?;
    }
    Ok(Some(folder))
}

fn get(set: &DataSet, args: &Args) -> Result<PathBuf> {
    let folder = folder(set.name)?;
    fs::create_dir_all(&folder)?;
    for file in set.files {
        // A user who is offline may have put the file here under any of its names.
        let here = find(&folder, set, file).map(|path| read_checked(&path, file));
        let target = folder.join(file.name);
        let bytes = match here {
            Some(Ok(_)) if target.exists() => continue,
            Some(Ok(bytes)) => bytes,
            damaged => {
                if let Some(Err(error)) = damaged {
                    eprintln!("{}: {error:#}; getting it again", set.name);
                }
                fetch(set, file, args, &folder)
                    .map_err(|error| anyhow::anyhow!("{error:#}\n{}", instructions(set, &folder)))?
            }
        };
        credence_files::write(target, bytes)?;
    }
    checked(set)?.context("a file vanished")
}

fn fetch(set: &DataSet, file: &DataFile, args: &Args, folder: &Path) -> Result<Vec<u8>> {
    if let Some(from) = &args.from {
        let missing = || format!("{} is not in {}", file.name, from.display());
        return read_checked(&find(from, set, file).with_context(missing)?, file);
    }
    let Some(address) = args.mirror.as_deref().or(set.address) else {
        bail!("this set cannot be downloaded");
    };
    let url = format!("{}/{}", address.trim_end_matches('/'), file.remote);
    let fetched = download::download(&url, folder).context(format!("cannot download {url}"))?;
    read_checked(fetched.path(), file).map_err(|_| anyhow::anyhow!("{url} is damaged"))
}

fn instructions(set: &DataSet, folder: &Path) -> String {
    let line = |file: &DataFile| match set.address {
        Some(address) => format!("\n    {address}/{}", file.remote),
        None => format!("\n    {}", file.name),
    };
    let files: String = set.files.iter().map(line).collect();
    format!("  Put these files in {} and run this again:{files}", folder.display())
}

fn find(from: &Path, set: &DataSet, file: &DataFile) -> Option<PathBuf> {
    let names = [file.name.into(), format!("{}.gz", file.name), file.remote.into()];
    [from.join(set.shared_folder), from.into()]
        .iter()
        .flat_map(|folder| names.iter().map(|name| folder.join(name)))
        .find(|path| path.is_file())
}

fn read_checked(path: &Path, file: &DataFile) -> Result<Vec<u8>> {
    let bytes = credence_files::read(path)?;
    let found: String = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    let (place, expected) = (path.display(), file.sha256);
    ensure!(found == expected, "{place} is damaged: its SHA-256 is {found}, not {expected}");
    Ok(bytes)
}

/// CelebA is large and may not be redistributed, so the cache only links to the user's copy.
fn link_celeba(found: Option<PathBuf>) -> Result<PathBuf> {
    let link = folder(CELEBA)?;
    if let Some(found) = found {
        fs::create_dir_all(folder("")?)?;
        paths::link(&found.canonicalize()?, &link)?;
    }
    let (images, list) = (sheet::IMAGE_FOLDER, sheet::PARTITION_FILE);
    ensure!(link.exists(), "give --from your own copy: a folder with {images}/ and {list}");
    Ok(link)
}
