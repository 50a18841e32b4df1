//! Graphs with no numbers.

#![no_main]

use credence_fuzz::start;
use prob::Structure;

const SEEDS: [&str; 5] = [
    "[1] \"[a][b|a][c|a:b]\"",
    "a -> b, \"c, d\" -- e # f\ng <- e\nh",
    "from,to\na,b\nb,a\nc,\n",
    "digraph g { k=v; edge [dir=none] a:s -> {b c} [dir=back] subgraph s { d [label=<<b>x</b>>] } }",
    "dag { 0 [label=\"a\"] 1 [label=b] 0 <- 1 }",
];

libfuzzer_sys::fuzz_target!(init: start("structure", || SEEDS.map(Into::into).into()), |text: &str| {
    let Ok(structure) = Structure::parse(text) else { return };
    let (class, links) = (structure.cpdag(), structure.arcs().len() + structure.edges().len());
    assert_eq!(class.arcs().len() + class.edges().len(), links);
    let again = Structure::parse(&structure.to_dot()).unwrap();
    assert_eq!((again.arcs().len(), again.edges().len()), (structure.arcs().len(), structure.edges().len()));
    if let [first, .., last] = structure.nodes() {
        _ = structure.adjustment_sets(first, last, &[]);
    }
});
