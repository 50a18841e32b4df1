//! How the programs read tables.

use crate::shell::Shell;

/// Rents of 12 for each square metre, with a point between the thousands.
const RENTS: &str = r"printf 'area~rent\n57~684\n112~1.344\n137~1.644\n80~960\n' > rents.txt";

#[test]
fn prob_takes_the_options_that_its_errors_name() {
    let shell = Shell::after(&[RENTS]);
    for (options, named) in [("", "--delimiter"), ("--delimiter '~'", "--decimal")] {
        let refused = shell.run(&format!("prob learn rents.txt -o m.bif {options}"));
        assert!(String::from_utf8_lossy(&refused.stderr).contains(named), "{refused:?}");
    }
    let options = "--delimiter '~' --decimal comma";
    shell.ok(&format!("prob learn rents.txt -o m.bif {options}"));
    shell.ok(&format!("prob fit m.bif rents.txt -o fitted.bif {options}"));
    let answers = shell.ok(&format!("prob query m.bif --cases rents.txt -t area {options}"));
    assert!(shell.ok("cat m.bif").contains("684, 960, 1344, 1644") && answers.lines().count() == 5);
}

#[test]
fn nn_answers_a_row_while_its_pipe_stays_open() {
    let train = "nn train rents.txt --target rent --hidden none -o m --delimiter '~' --decimal ,";
    let shell = Shell::after(&[RENTS, train]);
    // Each row is written only once the one before it is answered. The time limit ends a hang.
    let answers = shell.ok(r#"
        coproc nn predict m -
        exec 3<&"${COPROC[0]}" 4>&"${COPROC[1]}"
        printf 'área,area\nx,10\n' >&4
        read -t 120 -u 3 header
        read -t 120 -u 3 first
        printf ',\nx,20\nx,3' >&4
        read -t 120 -u 3 empty
        read -t 120 -u 3 second
        printf '%.0f ' "$first" "$empty" "$second"
    "#);
    assert_eq!(answers, "120 1158 240 ");
}
