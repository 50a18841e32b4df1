//! Finding or installing what the tests on Spark and MPI need. Nothing else needs it.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::python;

const JAVA: &str = "default-jre-headless";

/// Makes sure that Java, Open MPI and Spark are there, and gives Spark's folder.
pub fn ensure() -> Result<PathBuf> {
    let (sh, packages) = (Shell::new()?, missing()?);
    let may_install = cmd!(sh, "id -u").read()? == "0" && works(&sh, "apt-get --version");
    if may_install && !packages.is_empty() {
        let _no_questions = sh.push_env("DEBIAN_FRONTEND", "noninteractive");
        // One source that is out of reach fails the update, though Debian's own may have come.
        cmd!(sh, "apt-get update -qq").ignore_status().run()?;
        let installed = cmd!(sh, "apt-get install -qq --no-install-recommends {packages...}").run();
        installed.context("apt-get could not install what the cluster tests need")?;
    }
    let packages = missing()?.join(" ");
    ensure!(
        packages.is_empty(),
        "the cluster tests need Java 17 or later, Open MPI and libclang; install what is missing \
         (on Debian, `apt-get install {packages}`) and run this again"
    );
    let spark = python::install_modules("spark", &["pyspark==4.3.*"], "about 450 MB")?;
    Ok(spark.join("pyspark"))
}

/// Names what is missing for a build with the feature `mpi`.
pub fn check_mpi() -> Result<()> {
    let packages: Vec<_> = missing()?.into_iter().filter(|&package| package != JAVA).collect();
    ensure!(
        packages.is_empty(),
        "this build needs Open MPI and libclang; install what is missing \
         (on Debian, `apt-get install {}`) and run this again",
        packages.join(" ")
    );
    Ok(())
}

/// Whether a process may have a network of its own, with nothing but loopback.
pub fn can_leave_network() -> bool {
    Shell::new().is_ok_and(|sh| works(&sh, "unshare -rn ip link set lo up"))
}

/// The Debian packages of whatever is missing.
fn missing() -> Result<Vec<&'static str>> {
    let sh = Shell::new()?;
    let libraries = cmd!(sh, "/sbin/ldconfig -p").ignore_stderr().read().unwrap_or_default();
    // It is named libclang.so or libclang-14.so; libclang-cpp.so is another library.
    let has_libclang = libraries.replace("libclang-cpp", "").contains("libclang");
    let found = [
        (JAVA, works(&sh, "java --version")),
        ("openmpi-bin", works(&sh, "mpirun --version")),
        // Debian's mpicc comes with mpirun, and fails until the headers are there too.
        ("libopenmpi-dev", works(&sh, "mpicc -E -include mpi.h -x c /dev/null")),
        // The `mpi` crate reads those headers with it.
        ("libclang-dev", has_libclang || sh.var_os("LIBCLANG_PATH").is_some()),
    ];
    Ok(found.into_iter().filter(|(_, found)| !found).map(|(package, _)| package).collect())
}

fn works(sh: &Shell, line: &str) -> bool {
    let mut words = line.split(' ');
    let program = words.next().unwrap_or_default();
    cmd!(sh, "{program} {words...}").ignore_stderr().read().is_ok()
}
