//! Model files and evidence files.

use prob::{FactorGraph, Format, StateIndex};

use crate::common::{Shape, assert_close, assert_fails, awkward, murder, seeded};

const BIF: &str = "network murder {
}
variable Culprit {
  type discrete [ 2 ] { Cook, Servant };
}
variable Weapon {
  type discrete [ 3 ] { Pistol, Knife, Rod };
}
probability ( Culprit ) {
  table 0.8, 0.2;
}
probability ( Weapon | Culprit ) {
  (Servant) 0.8, 0.1, 0.1;
  (Cook) 0.05, 0.65, 0.3;
}
";

const JAVA_BAYES: &str = r#"// by hand
network "murder" { property "note = a; b" ; }
variable "Culprit" { type discrete[2] { "Cook" "Servant" }; property position = (1, 2) ; }
variable "Weapon" { /* three } */ type discrete[3] { "Pistol" "Knife" "Rod" }; }
probability ( "Weapon" "Culprit" ) { table 0.05 0.8 0.65 0.1 0.3 0.1 ; }
probability ( "Culprit" ) { default .8 2e-1; }"#;

const XML: &str = r#"<?xml version="1.0"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> ]>
<BIF VERSION="0.3"><NETWORK><NAME>murder</NAME>
<VARIABLE><NAME> Culprit </NAME><OUTCOME>Cook</OUTCOME><OUTCOME>Servant</OUTCOME></VARIABLE>
<DEFINITION><FOR>Culprit</FOR><TABLE>0.8 0.2</TABLE></DEFINITION>
<DEFINITION><FOR>Weapon</FOR><GIVEN>Culprit</GIVEN><TABLE>
  <!-- Cook --> 0.05 0.65 0.3
  <!-- Servant --> 0.8 0.1 0.1
</TABLE></DEFINITION>
<VARIABLE><NAME>Weapon</NAME><OUTCOME>Pistol</OUTCOME><OUTCOME>Knife</OUTCOME><OUTCOME>Rod</OUTCOME></VARIABLE>
</NETWORK></BIF>"#;

const NET: &str = r#"net { node_size = (80 40); HR_Desc = "50% \"sure\"; }"; }
discrete node Culprit { states = ("Cook" "Servant"); }
node Weapon { label = ""; states = ("Pistol" "Knife" "Rod"); }
potential (Culprit) { data = ( 80 20 ); }
potential (Weapon | Culprit) {
  data = (( 1 13 6 ) % Culprit=Cook
          ( 8 1 1 ));
  experience = ( 20 % ;
    10 );
}"#;

const UAI: &str = "BAYES\n2\n2 3\n2\n1 0\n2 0 1\n2\n0.8 0.2\n6\n0.05 0.65 0.3\n0.8 0.1 0.1\n";

fn values(graph: &FactorGraph) -> Vec<&[f64]> {
    graph.ids().map(|id| graph.conditional(id).unwrap().values()).collect()
}

#[track_caller]
fn check_fault(text: &str, from: &str, to: &str, expected: &str) {
    assert!(text.contains(from));
    assert_fails(FactorGraph::parse(&text.replacen(from, to, 1)), expected);
}

#[test]
fn every_dialect_gives_the_same_network() {
    let default_row = BIF.replace("(Servant)", "default");
    let class = format!("class murder {{ inputs = ();\n{}\n}}", NET.split_once('\n').unwrap().1);
    for text in [BIF, &default_row, JAVA_BAYES, XML, NET, &class] {
        for saved in [
            text.into(),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            format!("\u{feff}\n {text}"),
        ] {
            assert_eq!(FactorGraph::parse(&saved).unwrap(), murder(), "{saved}");
        }
    }
    assert_eq!(values(&FactorGraph::parse(UAI).unwrap()), values(&murder()));
    let spaced = FactorGraph::parse(&BIF.replace("Cook", "head cook")).unwrap();
    assert_eq!(spaced.table("Weapon").unwrap().probability(["head cook", "Rod"]).unwrap(), 0.3);
}

#[test]
fn rows_that_nearly_sum_to_one_are_mended() {
    for text in [BIF, XML, UAI] {
        let graph = FactorGraph::parse(&text.replace("0.65", "0.66")).unwrap();
        assert_close(&values(&graph)[1][..3], &[0.05 / 1.01, 0.66 / 1.01, 0.3 / 1.01], 1e-15);
    }
    // A BAYES file whose rows are no distributions is still the product of its tables.
    let weighted = FactorGraph::parse(&UAI.replace("0.8 0.2", "0.4 0.1")).unwrap();
    assert_close(&[weighted.query().ln_evidence().unwrap().exp()], &[0.5], 1e-15);
}

#[test]
fn faults_name_their_line_and_cause() {
    check_fault(BIF, "0.65", "0.55", "line 14: the row P(Weapon | Culprit=Cook) sums to 0.9");
    check_fault(
        XML,
        "0.1 0.1",
        "0.1 0.2",
        "line 8: the row P(Weapon | Culprit=Servant) sums to 1.1",
    );
    check_fault(NET, "8 1 1", "0 0 0", "line 7: the row P(Weapon | Culprit=Servant) needs");
    check_fault(
        BIF,
        "(Cook)",
        "(Cock)",
        "line 14: `Culprit` has no state `Cock`; did you mean `Cook`?",
    );
    check_fault(BIF, "(Cook)", "(Servant)", "is given twice");
    check_fault(
        BIF,
        "  (Cook) 0.05, 0.65, 0.3;\n",
        "",
        "line 12: the row P(Weapon | Culprit=Cook) is missing",
    );
    check_fault(BIF, "0.8, 0.2", "0,8, 0,2", "line 10: expected 2 probabilities, but found 4");
    check_fault(BIF, "0.8, 0.2", "nan, 0.2", "holds NaN");
    check_fault(BIF, "[ 3 ]", "[ 4 ]", "line 7: expected 4 states, but found 3");
    check_fault(BIF, "| Culprit", "| Culprt", "did you mean `Culprit`?");
    check_fault(BIF, "Culprit ) {\n  table", "Culprit | Weapon ) {\n  default", "there is a cycle");
    check_fault(NET, "discrete", "continuous", "line 2: `continuous` nodes are not supported");
    check_fault(NET, "data = ( 80 20 )", "model_data = ( Poisson(1) )", "formula");
    check_fault(NET, "80 20", "80 20 5", "has 3 numbers, but needs 2");
    check_fault(UAI, "2 0 1", "2 0 2", "line 6: expected a variable's index, from 0 to 1");
    check_fault(UAI, "1 0\n", "1 0 # a\n", "pyAgrum");
    assert_fails(FactorGraph::parse("a,b\n1,2"), "expected the start of a model");
}

#[test]
fn a_file_that_is_cut_off_or_damaged_never_panics() {
    for text in [BIF, JAVA_BAYES, XML, NET, UAI].map(str::trim_end) {
        for at in 0..text.len() {
            // UAI has no mark at its end, so a cut in the last number cannot show.
            let in_last_number = text == UAI.trim_end() && at + 3 > text.len();
            assert!(in_last_number || FactorGraph::parse(&text[..at]).is_err(), "{}", &text[..at]);
            for other in ["", "é", "\"", "9999999999", "(", "}", "<", "-", "\u{a0}"] {
                _ = FactorGraph::parse(&[&text[..at], other, &text[at + 1..]].concat());
            }
        }
    }
}

#[test]
fn absurd_sizes_are_refused_at_once() {
    let variables: String =
        (0..40).map(|i| format!("variable v{i} {{ type discrete [2] {{a, b}}; }}")).collect();
    let family: Vec<_> = (0..40).map(|i| format!("v{i}")).collect();
    let text = format!("{variables} probability ({}) {{ default 0.5 0.5; }}", family.join(" "));
    assert_fails(FactorGraph::parse(&text), "over the limit");
    assert_fails(
        FactorGraph::parse(&format!("MARKOV 999 {}", "65535 ".repeat(999))),
        "states in all",
    );
    assert_fails(FactorGraph::parse("MARKOV 2 9999 9999 1 2 0 1 99980001 1"), "cut off");
    for tag in ["<a>", "<a b='/>'>"] {
        assert_fails(FactorGraph::parse(&tag.repeat(1_000_000)), "nested");
    }
}

#[test]
fn what_is_written_reads_back_to_the_last_bit() {
    let folder = tempfile::tempdir().unwrap();
    let again = |graph: &FactorGraph, name: &str| {
        graph
            .save(folder.path().join(name))
            .and_then(|()| FactorGraph::load(folder.path().join(name)))
    };
    let random = (0..5).map(|seed| {
        Shape { zeros: 0.2, decades: 320.0, ..Shape::NETWORK }.model(&mut seeded(seed))
    });
    for graph in random.chain([awkward()]) {
        for name in ["m.bif", "m.xml.gz", "m.NET.zst"] {
            assert_eq!(again(&graph, name).unwrap(), graph, "{name}");
        }
        assert_eq!(values(&again(&graph, "m.uai").unwrap()), values(&graph));
    }
    let field = Shape { directed: 0.0, potentials: 9, ..Shape::NETWORK }.model(&mut seeded(0));
    assert_eq!(again(&field, "m.uai").unwrap().factors(), field.factors());
    assert_fails(again(&field, "m.bif"), "write UAI");
    assert_fails(Format::of_name("m.txt"), ".bif");
}

#[test]
fn evidence_is_read_by_name_and_by_index() {
    let (graph, file) = (murder(), tempfile::NamedTempFile::new().unwrap());
    let expected = [(graph.id("Weapon").unwrap(), StateIndex(2))];
    for text in [
        "1 1 2",
        "1\n1 1 2\n",
        "# found\r\n weapon = rod\r\n\r\n",
        r#"{"Weapon": "Rod", "Culprit": null}"#,
    ] {
        assert_eq!(*graph.parse_evidence(text, "e").unwrap(), expected);
    }
    graph.save_evidence(&file, &expected).unwrap();
    assert_eq!(*graph.load_evidence(&file).unwrap(), expected);
    assert!(
        ["", "0", "1 0"].iter().all(|text| graph.parse_evidence(text, "e").unwrap().is_empty())
    );
    assert_fails(graph.parse_evidence("1 1 3", "e"), "a state's index, from 0 to 2");
    assert_fails(
        graph.parse_evidence("\nWeapon=Rot", "e"),
        "e, line 2: `Weapon` has no state `Rot`",
    );
    assert_eq!(awkward().observation("=sum(x | y)=>=7.5").unwrap().1, StateIndex(1));
}

#[test]
fn uai_tables_may_have_their_first_variable_vary_fastest() {
    // As pgmpy 1.1.2 writes P(c | a, b): the scope is b, a, c, and c varies slowest.
    let graph = FactorGraph::parse(
        "BAYES 3 2 3 2 3 1 0 1 1 3 1 0 2 2 0.9 0.1 3 0.2 0.3 0.5
         12 0.1 0.2 0.3 0.4 0.5 0.6 0.9 0.8 0.7 0.6 0.5 0.4",
    )
    .unwrap();
    assert_eq!(graph.table("2").unwrap().probability(["2", "0", "0"]).unwrap(), 0.3);
    assert_eq!(graph.table("2").unwrap().probability(["0", "1", "1"]).unwrap(), 0.6);
    // Both orders are within the tolerance for rounding here, but only one is exact.
    let close =
        FactorGraph::parse("BAYES 2 2 2 2 1 0 2 0 1 2 0.5 0.5 4 0.8 0.21 0.2 0.79").unwrap();
    assert_eq!(values(&close)[1], [0.8, 0.2, 0.21, 0.79]);
}

#[test]
fn an_entry_that_rounding_made_negative_is_zero() {
    for (text, row) in
        [(BIF, "0.8, 0.1, 0.1"), (XML, "0.8 0.1 0.1"), (UAI, "0.8 0.1 0.1"), (NET, "8 1 1")]
    {
        let graph = FactorGraph::parse(&text.replace(row, "0.4 0.6 -1.1920929E-7")).unwrap();
        assert_eq!(values(&graph)[1][3..], [0.4, 0.6, 0.0]);
        assert!(FactorGraph::parse(&text.replace(row, "0.41 0.6 -0.01")).is_err());
    }
}

#[test]
fn bif_names_may_be_unquoted_whatever_they_hold() {
    for [parent, child, first, second] in [
        ["soil type", "crop yield", "heavy clay", "sand"],
        ["depth(cm)", "f(x, y)", "[0,12.5]", "(12.5,40]"],
        ["age (years)", "y", "(0.999, 2.0]", "[2.0, inf)"],
        ["x", "x y", "1,000 or less", "more (rare)"],
    ] {
        let renamed = BIF.replace("Culprit", parent).replace("Weapon", child);
        let graph = FactorGraph::parse(&renamed.replace("Cook", first).replace("Servant", second));
        let table = graph.unwrap().table(child).unwrap();
        assert_eq!(table.given()[0].name(), parent);
        assert_eq!(table.given()[0].states(), [first, second]);
        assert_eq!(table.probability([second, "Pistol"]).unwrap(), 0.8);
    }
}
