//! A shell in a fresh folder, with the programs on its path.

use std::path::Path;
use std::process::{Command, Output};

use tempfile::TempDir;

pub struct Shell(TempDir);

impl Shell {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A shell that has run `scripts`, which must succeed.
    #[track_caller]
    pub fn after(scripts: &[&str]) -> Self {
        let shell = Self::new();
        shell.ok(&scripts.join("\n"));
        shell
    }

    #[allow(dead_code, reason = "the cluster tests need it only with MPI")]
    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    /// Runs `script` up to its first failure.
    pub fn run(&self, script: &str) -> Output {
        let programs = Path::new(env!("CARGO_BIN_EXE_prob")).parent().unwrap();
        let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("bash");
        command.args(["-e", "-o", "pipefail", "-c", script]).env("PATH", path);
        command.current_dir(self.folder()).output().unwrap()
    }

    /// The standard output of a script that must succeed.
    #[track_caller]
    pub fn ok(&self, script: &str) -> String {
        let output = self.run(script);
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }
}
