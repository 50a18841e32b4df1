//! Training under `mpirun`, held to the same training in one process.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use assert_cmd::cargo_bin;
use nn::tch::{Kind, Tensor};
use nn::{Dataset, Objective, Ranks, Sgd, Trainer};
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use tempfile::TempDir;

/// The environment of a job: shared memory and loopback, and one CPU thread for each rank.
pub const SETTINGS: [(&str, &str); 7] = [
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_oob_tcp_if_include", "lo"),
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    ("OMP_NUM_THREADS", "1"),
    ("RAYON_NUM_THREADS", "1"),
    ("CUDA_VISIBLE_DEVICES", ""),
];

/// 101 rows in batches of 25: no batch divides by two, and the last has fewer rows than ranks.
const UNEVEN: &str = "nn train table.csv --batch-size 25";

/// A folder with `table.csv`, in which one kind is rare, and IDX images.
fn data() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
    let mut table = String::from("a,b,kind,price\n");
    for _ in 0..101 {
        let [a, b, noise]: [f32; 3] = rng.random();
        let kind = if a + noise > 1.4 { "rare" } else { "common" };
        table += &format!("{a},{b},{kind},{}\n", a * b + noise);
    }
    let mut images = vec![0, 0, 8, 3, 0, 0, 0, 41, 0, 0, 0, 8, 0, 0, 0, 8];
    images.extend((0..41 * 64).map(|_| rng.random::<u8>() * u8::from(rng.random_bool(0.2))));
    let labels = [0, 0, 8, 1, 0, 0, 0, 41].into_iter().chain((0..41).map(|n| n % 3)).collect();
    let files = ["table.csv", "train-images-idx3-ubyte", "train-labels-idx1-ubyte"];
    for (name, bytes) in files.into_iter().zip([table.into_bytes(), images, labels]) {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

/// A running job, whose output and errors go to the files `out` and `errors`.
struct Job<'a> {
    process: Child,
    folder: &'a Path,
}

impl<'a> Job<'a> {
    /// Starts a rank for each of `lines`, which notes its process id in `pid.RANK`. One line runs
    /// without `mpirun`.
    fn start(folder: &'a Path, lines: &[&'a str]) -> Self {
        let this = std::env::current_exe().unwrap();
        let words = |line: &'a str| {
            line.split(' ').map(|word| match word {
                "nn" => cargo_bin!("nn").as_os_str(),
                "cnp" => cargo_bin!("cnp").as_os_str(),
                "this" => this.as_os_str(),
                _ => word.as_ref(),
            })
        };
        let mut command = Command::new(if lines.len() > 1 { "mpirun" } else { "env" });
        if lines.len() > 1 {
            command.args(["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]);
        }
        for (rank, line) in lines.iter().enumerate() {
            command.args((rank > 0).then_some(":"));
            command.args(["-n", "1"].iter().filter(|_| lines.len() > 1));
            command.args(["sh", "-c", &format!("echo $$ > pid.{rank}; exec \"$@\""), "sh"]);
            command.args(words(line));
        }
        let [out, errors] = ["out", "errors"].map(|name| File::create(folder.join(name)).unwrap());
        command.current_dir(folder).stdout(out).stderr(errors);
        Self { process: command.envs(SETTINGS).spawn().unwrap(), folder }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }

    #[track_caller]
    fn wait_for(&mut self, mut condition: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        while !condition(self) {
            assert!(start.elapsed().as_secs() < 200, "it hangs: {}", self.read("errors"));
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn signal(&self, rank: usize, signal: &str) {
        kill(signal, self.read(&format!("pid.{rank}")).trim());
    }

    /// Waits for its end, and gives its output and its errors.
    #[track_caller]
    fn end(mut self, succeeds: bool) -> [String; 2] {
        self.wait_for(|job| job.process.try_wait().unwrap().is_some());
        assert_eq!(self.process.wait().unwrap().success(), succeeds, "{}", self.read("errors"));
        ["out", "errors"].map(|name| self.read(name))
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        // On this signal `mpirun` ends its ranks too.
        if let Ok(None) = self.process.try_wait() {
            kill("-TERM", &self.process.id().to_string());
        }
    }
}

fn kill(signal: &str, process: &str) {
    let line = format!("kill {signal} {process}");
    assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
}

#[track_caller]
fn run(folder: &Path, ranks: usize, line: &str) -> [String; 2] {
    Job::start(folder, &vec![line; ranks]).end(true)
}

#[track_caller]
fn check_weights(folder: &Path, files: [&str; 2]) {
    let [mut first, mut second] = files.map(|f| Tensor::read_safetensors(folder.join(f)).unwrap());
    for tensors in [&mut first, &mut second] {
        tensors.sort_by(|a, b| a.0.cmp(&b.0));
    }
    assert!(!first.is_empty() && first.len() == second.len());
    let gaps = first.iter().zip(&second).map(|(a, b)| (&a.1 - &b.1).abs().max().double_value(&[]));
    let gap = gaps.max_by(f64::total_cmp).unwrap();
    println!("the weights differ by {gap:.1e}");
    assert!(gap < 1e-5, "the weights differ by {gap}");
}

/// Holds `ranks` ranks to one process, in their weights and in saying each thing once.
#[track_caller]
fn check(ranks: usize, line: &str) -> Value {
    let data = data();
    let [_, notes] = run(data.path(), 1, &format!("{line} --json -o one"));
    let [figures, errors] = run(data.path(), ranks, &format!("{line} --json -o many"));
    check_weights(data.path(), ["one", "many"]);
    assert!(notes.lines().all(|note| errors.matches(note).count() == 1), "{errors}");
    assert!(!data.path().join("many.checkpoint").exists());
    serde_json::from_str(&figures).unwrap()
}

#[test]
fn uneven_shares_with_dropout_and_row_weights_match_one_process() {
    check(2, &format!("{UNEVEN} --hold-out 0 --target kind --weights a --dropout 0.2 --epochs 10"));
}

#[test]
fn an_ensemble_matches_one_process() {
    check(2, &format!("{UNEVEN} --target kind --target price --lr 0.0005 --epochs 2"));
}

#[test]
fn autograd_with_clipping_matches_one_process() {
    let options = "--layer-norm --clip 0.5 --dropout 0.2 --optimizer nesterov --epochs 10";
    check(3, &format!("{UNEVEN} --hold-out 0 --target kind --weights a {options}"));
}

#[test]
fn sparse_images_match_one_process() {
    check(2, "nn train . --hidden 20 --no-bias --batch-size 8 --epochs 5");
}

#[test]
fn all_ranks_stop_early_together() {
    let figures =
        check(2, &format!("{UNEVEN} --target price --hidden 64,64 --epochs 400 --patience 2"));
    assert!(figures["epochs"].as_u64() < Some(400), "{figures}");
}

#[test]
fn cnp_matches_one_process() {
    // Sooner or later rounding tips a ReLU the other way, and Adam makes a whole step of that.
    check(2, "cnp train . --steps 5");
}

#[test]
fn any_objective_matches_one_process() {
    let data = data();
    for ranks in [1, 3] {
        run(data.path(), ranks, "this --ignored --exact mpi::one_rank_of_two_objectives");
    }
    check_weights(data.path(), ["1.safetensors", "3.safetensors"]);
}

/// Fits a mean to drawn rows, by autograd with noise and by a gradient of its own.
#[test]
#[ignore = "the test above runs it, as each rank"]
fn one_rank_of_two_objectives() -> nn::Result<()> {
    let (ranks, cpu) = (Ranks::join()?, nn::tch::Device::Cpu);
    let fit = |own: bool| {
        // Only the first rank's starting point may count.
        let mut mean = [ranks.index() as f32];
        let objective = Objective::with_gradient(&mut mean, |batch, mean, gradient| {
            let gaps = batch.array(0).unwrap().mapv(|x| mean[0] - x);
            gradient.unwrap()[0] = 2.0 * gaps.sum() / batch.rows() as f32;
            Ok(gaps.pow2().sum() / batch.rows() as f32)
        });
        let objective = objective.with_autograd(cpu, |mean, batch, pass| {
            let noise = pass.rng.normal(&batch[0].size(), cpu)?;
            Ok(((&batch[0] - mean) * noise).square().mean(Kind::Float))
        });
        let trainer = Trainer::new(Sgd::new(0.01)).batch_size(5).fused_kernels(own).ranks(ranks);
        let history = trainer.minimize_drawn(&objective, 120, |rows, rng| {
            Dataset::new([rng.uniform(&[rows as i64, 1], cpu)?])
        })?;
        drop(objective);
        nn::Result::Ok(Tensor::from_slice(&[mean[0], history.last_loss() as f32]))
    };
    let results = [("autograd", fit(false)?), ("own", fit(true)?)];
    ranks.finish();
    // The last rank writes, to show that it has the first one's result.
    if ranks.index() + 1 == ranks.count() {
        Tensor::write_safetensors(&results, format!("{}.safetensors", ranks.count()))?;
    }
    Ok(())
}

fn finished_epochs(checkpoint: &Path) -> usize {
    let stored = nn::store::Stored::read(checkpoint).unwrap();
    let (_, position): (Value, Value) = stored.description("checkpoint").unwrap();
    position["history"]["epochs"].as_array().unwrap().len()
}

#[test]
fn a_rank_that_dies_ends_the_job_which_resumes_on_other_ranks() {
    let data = data();
    let folder = data.path();
    let options = "--activation tanh --optimizer sgd --lr 0.01 --schedule constant --dropout 0.1";
    let line = format!("{UNEVEN} --target price --hold-out 0 {options} -o");
    let endless = format!("{line} many --epochs 100000000");
    let mut job = Job::start(folder, &[&endless, &endless]);
    job.wait_for(|_| folder.join("many.checkpoint").exists());
    job.signal(1, "-KILL");
    job.end(false);
    assert!(!folder.join("many").exists());

    let epochs = finished_epochs(&folder.join("many.checkpoint")) + 20;
    fs::copy(folder.join("many.checkpoint"), folder.join("one.checkpoint")).unwrap();
    run(folder, 1, &format!("{line} one --epochs {epochs}"));
    let [figures, errors] = run(folder, 3, &format!("{line} many --epochs {epochs} --json"));
    assert_eq!(errors.matches("Resuming").count(), 1, "{errors}");
    assert_eq!(serde_json::from_str::<Value>(&figures).unwrap()["epochs"], epochs);
    check_weights(folder, ["one", "many"]);
}

#[test]
fn an_interrupt_on_one_rank_stops_all_and_loses_nothing() {
    let data = data();
    let folder = data.path();
    let line = format!("{UNEVEN} --target price --patience 1000000 --schedule constant");
    let endless = format!("{line} --epochs 100000000 -o broken");
    let mut job = Job::start(folder, &[&endless, &endless]);
    // The mask of caught signals has SIGINT as its second bit.
    job.wait_for(|job| {
        let process = job.read("errors").contains("rows train").then(|| job.read("pid.1"));
        let status = process.map(|id| job.read(&format!("/proc/{}/status", id.trim())));
        let mask = status.as_ref().and_then(|status| status.split("SigCgt:\t").nth(1));
        mask.is_some_and(|mask| u64::from_str_radix(&mask[..16], 16).unwrap() & 2 != 0)
    });
    job.signal(1, "-INT");
    let [_, errors] = job.end(false);
    assert_eq!(errors.matches("stopped and saved").count(), 1, "{errors}");
    let epochs = finished_epochs(&folder.join("broken.checkpoint")) + 3;
    for name in ["broken", "unbroken"] {
        run(folder, 2, &format!("{line} --epochs {epochs} -o {name}"));
    }
    assert!(fs::read(folder.join("broken")).unwrap() == fs::read(folder.join("unbroken")).unwrap());
}

#[test]
fn a_failure_on_any_rank_ends_the_job_and_is_named_once() {
    let data = data();
    let folder = data.path();
    let table = fs::read_to_string(folder.join("table.csv")).unwrap();
    fs::write(folder.join("other.csv"), table.replacen("\n0.", "\n1.", 20)).unwrap();
    let good = "table.csv --target price";
    let diverging = "table.csv --target price --optimizer sgd --lr 50";
    for (lines, cause) in [
        ([good, "absent.csv --target price"], "rank 1: cannot read absent.csv"),
        ([".", "absent"], "error: rank 1: DATA must be"),
        ([good, "other.csv --target price"], "differs from rank 0's in `data`"),
        (["table.csv --target prise"; 2], "mean `price`"),
        ([diverging; 2], "Those weights are in m.last-good"),
    ] {
        let lines = lines.map(|line| format!("nn train {line} -o m"));
        let [_, errors] = Job::start(folder, &[&lines[0], &lines[1]]).end(false);
        assert_eq!(errors.matches(cause).count(), 1, "{errors}");
        assert!(!folder.join("m").exists());
    }
    assert!(folder.join("m.last-good").exists());
}
