//! Building KenLM's programs from its source release, once for each user.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::{paths, python};

const VERSION: &str = "0.3.0";
const PROGRAMS: [&str; 4] = ["lmplz", "build_binary", "query", "kenlm_benchmark"];

/// The Boost libraries that it links: Debian's name for each, and the linker's.
const BOOST: [(&str, &str); 4] = [
    ("program-options", "program_options"),
    ("system", "system"),
    ("thread", "thread"),
    ("test", "unit_test_framework"),
];

/// The folder that holds the programs. `CMAKE_BUILD_PARALLEL_LEVEL` sets how many jobs build them.
pub fn install() -> Result<PathBuf> {
    let (cache, name) = (paths::cache()?, format!("kenlm-{VERSION}"));
    paths::made_once(&cache, &name, |folder| {
        let sh = Shell::new()?;
        sh.change_dir(sh.create_dir(folder.join("work"))?);
        python::pip_version()?;
        check_tools(&sh)?;
        let place = cache.join(&name);
        eprintln!(
            "Building KenLM {VERSION} into {} (0.4 MB of source from pip; a few minutes).",
            place.display()
        );
        let log = folder.join("build.log");
        let steps = [
            cmd!(sh, "python3 -m pip download --no-deps --no-binary kenlm kenlm=={VERSION}"),
            cmd!(sh, "tar -xzf {name}.tar.gz"),
            cmd!(sh, "cmake -S {name} -B build -DCMAKE_BUILD_TYPE=Release"),
            cmd!(sh, "cmake --build build --target {PROGRAMS...}"),
        ];
        steps.into_iter().try_for_each(|step| run_logged(step.into(), &log))?;
        for program in PROGRAMS {
            fs::rename(folder.join("work/build/bin").join(program), folder.join(program))?;
        }
        Ok(fs::remove_dir_all(folder.join("work"))?)
    })
}

/// Names all that is missing in one message.
fn check_tools(sh: &Shell) -> Result<()> {
    let works =
        |command: xshell::Cmd| command.quiet().ignore_stdout().ignore_stderr().run().is_ok();
    let links =
        |flags: &[&str]| works(cmd!(sh, "c++ -x c++ - -o probe {flags...}").stdin("int main() {}"));
    let mut needs =
        vec![("cmake".to_owned(), works(cmd!(sh, "cmake --version"))), ("g++".into(), links(&[]))];
    for (package, library) in BOOST {
        needs.push((format!("libboost-{package}-dev"), links(&[&format!("-lboost_{library}")])));
    }
    let missing: Vec<_> =
        needs.into_iter().filter(|(_, found)| !found).map(|(package, _)| package).collect();
    ensure!(
        missing.is_empty(),
        "KenLM cannot be built without some packages: install them (on Debian, `apt-get install {}`) and run this again",
        missing.join(" ")
    );
    Ok(())
}

fn run_logged(mut step: Command, log: &Path) -> Result<()> {
    let file = File::options().create(true).append(true).open(log)?;
    let status = step.stdout(file.try_clone()?).stderr(file).status()?;
    ensure!(status.success(), "KenLM did not build; {} says why", log.display());
    Ok(())
}
