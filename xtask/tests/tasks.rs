//! xtask as a user runs it, with a cache of its own and servers on loopback only.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::{TempDir, tempdir};

fn xtask(cache: &TempDir, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    command.args(args).env("CREDENCE_CACHE", cache.path()).env_remove("LIBTORCH");
    command.env("NO_PROXY", "127.0.0.1");
    command
}

#[track_caller]
fn check(command: &mut Command, code: i32, expected: &[&str]) {
    let output = command.output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{said}");
    for text in expected {
        assert!(said.contains(text), "{text:?} is not in {said}");
    }
}

/// Answers the next `requests` with `body(name)`, or with 404 where that is `None`.
fn serve(requests: usize, body: impl Fn(&str) -> Option<Vec<u8>> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().take(requests).flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let found = body(&head[0].split(' ').nth(1).unwrap()[1..]);
            let status = if found.is_some() { 200 } else { 404 };
            let bytes = found.unwrap_or_default();
            write!(stream, "HTTP/1.1 {status} -\r\nContent-Length: {}\r\n\r\n", bytes.len())
                .unwrap();
            stream.write_all(&bytes).unwrap();
        }
    });
    address
}

fn shared() -> PathBuf {
    std::env::var_os("CREDENCE_DATA").expect("run `cargo xtask test --data DIR`").into()
}

#[test]
fn a_wrong_libtorch_is_named() {
    let cache = tempdir().unwrap();
    let build = || xtask(&cache, &["test"]);
    check(build().env("LIBTORCH", cache.path()), 1, &["holds no libtorch"]);

    let include = cache.path().join("include/torch/csrc/api/include/torch");
    fs::create_dir_all(&include).unwrap();
    let define = |(part, number)| format!("#define TORCH_VERSION_{part} {number}\n");
    let header = [("MAJOR", 2), ("MINOR", 4), ("PATCH", 1)].map(define).concat();
    fs::write(include.join("version.h"), header).unwrap();
    check(build().env("LIBTORCH", cache.path()), 1, &["holds libtorch 2.4.1", "2.16.0"]);
}

#[test]
fn missing_tools_are_named() {
    let cache = tempdir().unwrap();
    check(
        xtask(&cache, &["demo", "--torch"]).env("CXX", "no-such-c++"),
        1,
        &["C++ compiler `no-such-c++`"],
    );
    let mut without_python = xtask(&cache, &["demo", "--torch"]);
    without_python.env("PATH", cache.path()).env("CXX", "/bin/echo");
    check(&mut without_python, 1, &["pip was not found"]);
}

#[test]
fn a_failed_download_says_which_files_to_put_where() {
    let cache = tempdir().unwrap();
    let folder = cache.path().join("data/mnist");
    let expected = ["Put these files in", folder.to_str().unwrap(), "train-labels-idx1-ubyte.gz"];
    check(&mut xtask(&cache, &["data", "mnist", "--mirror", &serve(1, |_| None)]), 1, &expected);
}

#[test]
fn a_damaged_download_is_named_and_not_kept() {
    let cache = tempdir().unwrap();
    let mirror = serve(1, |_| Some(b"<html>Please log in".to_vec()));
    check(&mut xtask(&cache, &["data", "mnist", "--mirror", &mirror]), 1, &["ubyte.gz is damaged"]);
    assert_eq!(fs::read_dir(cache.path().join("data/mnist")).unwrap().count(), 0);
}

#[test]
#[ignore = "needs --data"]
fn a_download_is_unpacked_and_checked() {
    let cache = tempdir().unwrap();
    let mirror = serve(4, |name| fs::read(shared().join("mnist").join(name)).ok());
    check(&mut xtask(&cache, &["data", "mnist", "--mirror", &mirror]), 0, &["mnist: ready"]);
    let labels = fs::read(cache.path().join("data/mnist/t10k-labels-idx1-ubyte")).unwrap();
    assert_eq!(labels.len(), 10_008);
}

#[test]
#[ignore = "needs --data"]
fn a_damaged_file_in_the_cache_is_never_used() {
    let cache = tempdir().unwrap();
    let shared = shared();
    let import = ["data", "faces", "--from", shared.to_str().unwrap()];
    check(&mut xtask(&cache, &import), 0, &["faces: ready"]);
    let faces = cache.path().join("data/faces");
    let count = |folder: &Path| fs::read_dir(folder).unwrap().count();
    assert_eq!(count(&faces.join("img_align_celeba")), 398);

    fs::write(faces.join("orl_faces_32.csv"), "tile\n").unwrap();
    check(&mut xtask(&cache, &["reproduce"]), 1, &["orl_faces_32.csv is damaged"]);
    check(&mut xtask(&cache, &import), 0, &["getting it again", "faces: ready"]);
}
