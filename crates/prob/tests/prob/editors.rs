//! The files of GeNIe, Netica and MSBN, and what a model keeps on its way through ours.

use prob::{FactorGraph, Format, Warning};

use crate::common::{assert_close, assert_fails, awkward, murder};

const XDSL: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<smile version="1.0" id="pump"><nodes>
<cpt id="wear"><state id="none" label="like new" /><state id="some" /><state id="bad" />
  <probabilities>0.5 0.3 0.2</probabilities></cpt>
<cpt id="air"><state id="yes" /><state id="no" /><probabilities>0.1 0.9</probabilities></cpt>
<deterministic id="stop"><state id="no" /><state id="yes" /><parents>wear air</parents>
  <resultingstates>no no yes no yes yes</resultingstates></deterministic>
<noisymax id="noise"><state id="loud" /><state id="hum" /><state id="quiet" /><parents>wear air</parents>
  <strengths>2 1 0 0 1</strengths>
  <parameters>0.6 0.3 0.1 0.1 0.4 0.5 0 0 1 0.2 0 0.8 0 0 1 0 0.1 0.9</parameters></noisymax>
</nodes><extensions><genie version="1.0" app="GeNIe 4"><submodel id="s">
<node id="wear"><name>Wear &amp; tear</name><position>10 20 110 60</position><comment>By eye.</comment></node>
</submodel></genie></extensions></smile>"#;

const DNE: &str = r#"// ~->[DNET-1]->~
bnet pump {
comment = "a } in; text";
visual V1 { nodefont = font {shape= "Arial"; size= 10;}; NodeSet Node {Color = 0x00E1E1E1;}; };
define node Sign { discrete = TRUE; states = (on, off); };
node TITLE1 { kind = CONSTANT; discrete = FALSE; title = "A pump"; };
node flow {
  kind = NATURE; discrete = FALSE; chance = DETERMIN; levels = (-INFINITY, 5, 10, INFINITY);
  parents = (wear); functable = (12, 5, #0);
  };
node wear {
  discrete = TRUE; states = (none, some, bad); statetitles = ("like new", "", ""); parents = ();
  probs =
    // none some bad
    (0.5, 0.3, 0.2); // ;
  title = "Wear \
		& tear";
  visual V1 { center = (60, 40); link 1 { path = ((1, 2), (3, 4)); }; };
  };
node lamp (Sign) { parents = (flow); probs = ((0.9, 0.1), (@undef, @undef), (0.2, 0.8)); };
};"#;

const DSC: &str = r#"trouble network "pump"
service { name: "Repair"; cost: fix = 480.00; }
node wear { name: "Wear & tear"; type: discrete[3] = { "none", "some", "bad" }; position: (60, 40); }
node air { type : discrete [ 2 ] = { "no", "yes" }; /* } */ }
node hot { type = discrete[2] { "no", "yes" }; category: "Sign"; }
node loud { type: discrete[2] = { "no", "yes" }; }
probability(wear) { 0.5, 0.3, 0.2; }
probability ( air ) { 0.9, 0.1; }
probability(hot | air, wear) { (1, 0) : 0.3, 0.7; (0, 2) : 0.4, 0.6; default: 1, 0; }
probability(loud | wear, air) {
  function: max; (0, 0): 0.9, 0.1; (1, 0): 0.5, 0.5; (2, 0): 0.2, 0.8; (0, 1): 0.4, 0.6;
}"#;

fn row(graph: &FactorGraph, child: &str, index: usize) -> Vec<f64> {
    let table = graph.table(child).unwrap();
    let width = table.variables().last().unwrap().states().len();
    table.values()[index * width..][..width].into()
}

fn again(graph: &FactorGraph, name: &str) -> (FactorGraph, String) {
    let folder = tempfile::tempdir().unwrap();
    graph.save(folder.path().join(name)).unwrap();
    let text = std::fs::read_to_string(folder.path().join(name)).unwrap();
    (FactorGraph::parse(&text).unwrap(), text)
}

#[test]
fn xdsl_has_functions_and_noisy_max() {
    let graph = FactorGraph::parse(XDSL).unwrap();
    assert_eq!([row(&graph, "stop", 2), row(&graph, "stop", 3)], [[0.0, 1.0], [1.0, 0.0]]);
    // With wear=bad and air=yes, all of the three causes must stay at or below a level.
    let (quiet, up_to_hum) = (0.1 * 0.8 * 0.9, 0.4 * 0.8);
    assert_close(&row(&graph, "noise", 4), &[1.0 - up_to_hum, up_to_hum - quiet, quiet], 1e-15);
    assert_close(&row(&graph, "noise", 1), &[0.0, 0.1, 0.9], 1e-15);
    // A label finds its variable, or its state.
    assert_eq!(
        graph.query().marginal("wear & tear").unwrap().probability(["like new"]).unwrap(),
        0.5
    );

    let (copy, text) = again(&graph, "m.xdsl");
    assert!(copy == graph && text.contains("<noisymax") && text.contains("<deterministic"));
    assert!(text.contains("<position>10 20 110 60</position>"));
    assert_eq!(Format::Xdsl.warnings(&graph), [Warning::OnlyForGenie]);
}

#[test]
fn agrum_lets_the_first_parent_vary_fastest() {
    let nodes = r#"<smile><nodes>
        <cpt id="a"><state id="x"/><state id="y"/><probabilities>1 0</probabilities></cpt>
        <cpt id="b"><state id="x"/><state id="y"/><probabilities>0 1</probabilities></cpt>
        <cpt id="c"><state id="x"/><state id="y"/><parents>a b</parents>
        <probabilities>0.9 0.1 0.8 0.2 0.7 0.3 0.6 0.4</probabilities></cpt></nodes>"#;
    for (app, expected) in [("GeNIe 4.1", 0.8), ("aGrUM 3.3.1", 0.7)] {
        let text = format!(r#"{nodes}<extensions><genie app="{app}"/></extensions></smile>"#);
        let marginal = FactorGraph::parse(&text).unwrap().query().marginal("c").unwrap();
        assert_close(&marginal.values()[..1], &[expected], 1e-15);
    }
}

#[test]
fn dne_has_bins_functions_and_classes() {
    for text in [DNE.into(), DNE.replace('\n', "\r\n")] {
        let graph = FactorGraph::parse(&text).unwrap();
        assert_eq!(graph.variables()[0].states(), ["<5", "5..10", ">=10"]);
        assert_eq!(graph.query().marginal("flow").unwrap().values(), [0.2, 0.3, 0.5]);
        assert_eq!(graph.table("lamp").unwrap().values(), [0.9, 0.1, 0.5, 0.5, 0.2, 0.8]);
        assert_eq!(graph.variables()[1].annotation().label.as_deref(), Some("Wear & tear"));
    }
}

#[test]
fn dsc_has_defaults_and_noisy_max() {
    let graph = FactorGraph::parse(DSC).unwrap();
    assert_eq!([2, 3, 4].map(|at| row(&graph, "hot", at)[0]), [0.4, 0.3, 1.0]);
    assert_close(&row(&graph, "loud", 5)[..1], &[0.9 * 0.2 * 0.4], 1e-15);
}

#[test]
fn labels_and_positions_survive_every_format() {
    for text in [XDSL, DNE, DSC] {
        let graph = FactorGraph::parse(text).unwrap();
        let wear = |graph: &FactorGraph| graph[graph.id("wear").unwrap()].annotation().clone();
        assert_eq!(wear(&graph).position, Some([60.0, 40.0]));
        for name in ["m.bif", "m.xml", "m.net", "m.xdsl"] {
            let (copy, mut expected) = (again(&graph, name).0, wear(&graph));
            expected.size = expected.size.or(wear(&copy).size);
            assert_eq!((wear(&copy), copy.variables()), (expected, graph.variables()), "{name}");
            for id in graph.ids() {
                assert_eq!(copy.table(id).unwrap().values(), graph.table(id).unwrap().values());
            }
        }
    }
}

#[test]
fn other_programs_get_identifiers_and_we_get_the_names_back() {
    let (copy, bif) = again(&awkward(), "m.bif");
    assert!(copy == awkward() && again(&awkward(), "m.xdsl").0 == awkward());
    assert!(bif.contains("{ lt_5, ge_7_5, Asy_Patch, None, NA, a_b,") && !bif.contains(['"', '<']));
    // A state that was renamed elsewhere keeps its new name.
    let renamed =
        FactorGraph::parse(&bif.replace("lt_5,", "low,").replace("(lt_5)", "(low)")).unwrap();
    assert_eq!(renamed.variables()[0].states()[..2], ["low", ">=7.5"]);
    assert_eq!(again(&murder(), "m.bif").1.matches("property").count(), 0);
}

#[test]
fn what_we_cannot_hold_is_refused_by_name() {
    for (text, from, to, expected) in [
        (XDSL, "deterministic", "equation", "line 6: `stop` is a node of the type `equation`"),
        (XDSL, "</nodes>", "</nodes><dynamic />", "dynamic networks"),
        (XDSL, "2 1 0 0 1", "2 1 1 0 1", "must list each state of `wear` once"),
        (XDSL, "0 0.1 0.9", "0 1", "has 5 strengths and 17 parameters, but needs 5 and 18"),
        (XDSL, "no yes yes<", "no yes<", "has 5 results, but needs 6"),
        (DNE, "kind = NATURE", "kind = DECISION", "line 7: `flow` is a decision node"),
        (DNE, "kind = NATURE", "kind = DISCONNECTED", "this is a fragment"),
        (
            DNE,
            "functable = (12, 5, #0)",
            "equation = \"flow (wear) = 1\"",
            "`flow` has an equation",
        ),
        (DNE, "levels = (-INFINITY, 5, 10, INFINITY);", "", "`flow` is continuous"),
        (DNE, "(0.2, 0.8)", "(0.3, 0.8)", "the row P(lamp | flow=>=10) sums to 1.1"),
        (DSC, "function: max", "function: plus", "the only function"),
        (DSC, "default: 1, 0;", "", "the row P(hot | air=no, wear=none) is missing"),
        (DSC, "(2, 0): 0.2", "(2, 1): 0.2", "with the other parents normal"),
    ] {
        assert_fails(FactorGraph::parse(&text.replace(from, to)), expected);
    }
}

#[test]
fn a_file_that_is_cut_off_or_damaged_never_panics() {
    for text in [XDSL, DNE, DSC] {
        for at in 0..text.len() - 1 {
            assert!(FactorGraph::parse(&text[..at]).is_err(), "{}", &text[..at]);
            for other in ["", "é", "\"", "9999999999", "(", "}", "{", "<", "\\"] {
                _ = FactorGraph::parse(&[&text[..at], other, &text[at + 1..]].concat());
            }
        }
    }
}
