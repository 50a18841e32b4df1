//! Outputs that are streams, pipes or inputs, and text that could steer a terminal.
//!
//! Streams are named through `/dev/fd`, in which no file can be made or replaced.

use crate::shell::Shell;

const INPUTS: &str = r#"
printf 'the tide turns\nthe wind turns\n' > text
lm train text --order 2 -o m.lm
printf 'a,b,c\n\033[2Jx,u,1.5\ny,v,2.5\ny,u,0.5\ny,v,3.5\n\033[2Jx,u,2.5\ny,u,1.5\n' > data.csv
prob learn data.csv -o m.bif
"#;

#[test]
fn a_stream_is_written_to_and_holds_only_the_output() {
    let shell = Shell::after(&[INPUTS, "ln -s /dev/fd/1 out; ln -s /dev/fd/2 err"]);
    for command in [
        "prob learn data.csv --format bif -o",
        "prob dist normal --plot",
        "lm train text --order 2 -o",
        "lm count text --order 2 -o",
        "lm filter m.lm text --min 0 -o",
    ] {
        shell.ok(&format!(
            "{command} file; (echo old; cat file) > expected
             echo old > log; {command} out >> log; cmp log expected
             echo old > log; {command} err 2>> log; cmp log expected
             echo old > log; {command} /dev/fd/3 3>> log; cmp log expected
             {command} out | cmp - file"
        ));
    }
    shell.ok("lm filter m.lm text --max 0 --rejected err 2> log | cmp - /dev/null; cmp log text");
}

#[test]
fn an_input_is_never_an_output_however_it_is_named() {
    let shell = Shell::after(&[INPUTS, "cp data.csv copy; ln data.csv hard; ln -s new dangling"]);
    for command in [
        "prob query m.bif --cases - -o data.csv < data.csv",
        "prob query m.bif --cases /dev/fd/0 -o data.csv < data.csv",
        "prob learn data.csv --format bif -o hard",
        "lm filter m.lm data.csv --min 0 >> data.csv",
        "lm score m.lm < data.csv >> data.csv",
        "lm filter m.lm text --min 0 -o new --rejected dangling",
    ] {
        assert_eq!(shell.run(command).status.code(), Some(2), "{command}");
    }
    shell.ok("cmp data.csv copy");
}

#[track_caller]
fn assert_escaped(shell: &Shell, command: &str) {
    let output = shell.run(command);
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(text.contains("\\u001b[2J") && !text.contains('\x1b'), "{command}: {text}");
}

#[test]
fn escape_codes_are_shown_escaped() {
    let shell = Shell::after(&[INPUTS, "lm train data.csv --order 1 -o codes.lm"]);
    for command in
        ["prob info m.bif", "prob info m.bif a", "prob query m.bif -e a=z", "lm next codes.lm"]
    {
        assert_escaped(&shell, command);
    }
}

#[test]
fn the_neural_programs_treat_streams_and_text_alike() {
    let series = r#"(echo id,x,y; for n in $(seq 400); do
        printf '\033[2J%d,%d,%d.5\n' $((n / 8)) $((n % 8)) $((n * 7 % 100)); done) > series.csv
        cnp train series.csv --series id --x x --y y --steps 1 --width 16 -o p"#;
    let train = "nn train data.csv --target a --epochs 2 --hold-out 0";
    let shell = Shell::after(&[INPUTS, series, &format!("{train} -o model")]);
    assert_escaped(&shell, "nn eval model data.csv");
    assert_escaped(&shell, "cnp predict p series.csv --grid 0:7:3 -o out.csv --plot -");
    shell.ok(&format!(
        "mkfifo fifo; cat fifo > piped & timeout 100 {train} -o fifo; wait; cmp piped model
         {train} -o - | cmp - model"
    ));
    // The reader of standard error is gone before the first note.
    shell.ok(&format!("exec 3> >(true); wait $!; {train} -o again 2>&3; cmp again model"));
    let refused = shell.run(&format!("{train} -o late --plot curve.png"));
    assert!(!refused.status.success() && !shell.folder().join("late").exists());
}

#[test]
fn a_model_that_is_overwritten_in_use_gives_an_error_and_no_score() {
    let shell = Shell::after(&[INPUTS, "seq 9000 > many; lm train many --order 2 -o large.lm"]);
    // Opening the pipe waits until the program has opened the model.
    for (old, new) in [("m.lm", "large.lm"), ("large.lm", "m.lm")] {
        let output = shell.run(&format!(
            "rm -f fifo; mkfifo fifo; cp {old} used.lm; touch -t 200001010000 used.lm
             lm score used.lm fifo --json & exec 3> fifo
             cp {new} used.lm; echo 17 18 >&3; exec 3>&-; wait $!"
        ));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(message.contains("was overwritten while it was in use"), "{message}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    }
}
