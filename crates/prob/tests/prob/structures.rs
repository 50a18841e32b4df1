//! Graphs with no numbers: their files, their equivalence classes and their adjustment sets.

use std::collections::BTreeSet;

use prob::{Columns, Error, FactorGraph, GraphFile, Learner, Structure, TableSource};

use crate::common::{Shape, assert_fails, awkward, seeded};

fn parse(text: &str) -> Structure {
    Structure::parse(text).unwrap_or_else(|error| panic!("{error} in {text}"))
}

fn random(seed: u64, variables: usize) -> FactorGraph {
    Shape { variables, ..Shape::NETWORK }.model(&mut seeded(seed))
}

#[test]
fn every_form_gives_the_same_graph() {
    let mut expected = Structure::new();
    for (parent, child) in [("class", "old age"), ("class", "z"), ("old age", "z")] {
        expected.add_arc(parent, child).unwrap();
    }
    for text in [
        "[class][old age|class][z|class:old age]",
        "[1] \"[class][old age|class]\n  [z|class:old age]\"\n",
        "class -> old age -> z\n# a note\nz <- class; # another\n",
        "\u{feff}class->\"old age\", z\r\nold age → z\r\n",
        "class -> z; class -> old age // why\nold age -> z\t# a; b\n",
        "src,dst\nclass,old age\nclass,z\nold age,z\n",
        "class,old age\nclass,z\nold age,z\n",
        "\"\",\"from\",\"to\"\n\"1\",\"class\",\"old age\"\n\"2\",\"class\",\"z\"\n\"3\",\"old age\",\"z\"\n",
        "Child;Parent;note\nold age;class;a\nz;class;b\nz;old age;c\n",
        "/* a */ strict digraph \"g\" { rankdir=LR; node [shape=box, label=<<b>x</b>>]\n class:s->{\"old age\" z}[color=red]\n\
         subgraph cluster_0 { z -> \"old age\" [dir=back] } z -> class [style=invis] }",
        "digraph { 0 [label=class] 1 [label=\"old age\"] 2 [label=\"z\"] 0 -> 1; 0 -> 2; 1 -> 2 }",
        "dag {\nbb=\"0,0,1,1\"\nclass [exposure,pos=\"0.1,0.2\"]\n\"old age\" <- class\nclass -> z\n\"old age\" -> z\n}",
    ] {
        assert_eq!(parse(text), expected, "{text}");
        for at in (0..text.len()).filter(|&at| text.is_char_boundary(at)) {
            _ = Structure::parse(&text[..at]);
        }
    }
    for text in
        ["a -- b", "from,to\na,b\nb,a", "graph { a -- b }", "digraph { edge [dir=none] a -> b }"]
    {
        assert_eq!(parse(text).edges(), [("a", "b")], "{text}");
    }
}

#[test]
fn faults_name_their_cause() {
    for (text, expected) in [
        ("a -> b\nb -> c\nc -> a", "there is a cycle, a -> b -> c -> a"),
        ("[a|b][b|a]", "there is a cycle"),
        ("a -> b\n\nb ->", "line 3: a node has a blank name"),
        ("dag { a <-> b }", "add the hidden common cause"),
        ("digraph { a -> b", "is it cut off?"),
        ("x,y,z\n1,2,3", "neither a model nor a graph"),
        ("from,to,strength,direction\na,b,1,1", "give the averaged network"),
        (&format!("digraph {}", "{".repeat(9999)), "nested"),
    ] {
        assert_fails(Structure::parse(text), expected);
    }
    assert_fails(parse("a -> b -> c").compare(&parse("a -> b -> see")), "there is no node `see`");
}

#[test]
fn what_is_written_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    let all =
        (0..20).map(|seed| random(seed, 7).structure().cpdag()).chain([awkward().structure()]);
    for structure in all {
        for path in ["g.dot", "g.csv"].map(|name| folder.path().join(name)) {
            structure.save(&path).unwrap();
            assert!(
                matches!(GraphFile::load(&path).unwrap(), GraphFile::Structure(it) if it == structure)
            );
        }
        let svg = structure.to_svg().unwrap();
        assert_eq!(svg.matches("marker-end").count(), structure.arcs().len());
    }
}

/// Every DAG with the skeleton and the v-structures of `dag`.
fn equivalents(dag: &Structure) -> Vec<Structure> {
    let colliders = |dag: &Structure| {
        let arcs = dag.arcs();
        let are_apart = |a, b| a < b && !arcs.contains(&(a, b)) && !arcs.contains(&(b, a));
        let pairs = arcs.iter().flat_map(|one| arcs.iter().map(move |other| (one, other)));
        BTreeSet::from_iter(
            pairs.filter(|(a, b)| a.1 == b.1 && are_apart(a.0, b.0)).map(|it| format!("{it:?}")),
        )
    };
    let turned = |mask: u32| {
        let mut other = Structure::new();
        for (at, (from, to)) in dag.arcs().into_iter().enumerate() {
            if mask >> at & 1 == 1 { other.add_arc(to, from) } else { other.add_arc(from, to) }
                .ok()?;
        }
        (colliders(&other) == colliders(dag)).then_some(other)
    };
    (0..1 << dag.arcs().len()).filter_map(turned).collect()
}

#[test]
fn a_cpdag_has_the_arcs_that_all_equivalent_graphs_share() {
    for seed in 0..60 {
        let dag = random(seed, 6).structure();
        let (class, all) = (dag.cpdag(), equivalents(&dag));
        let mut shared = dag.arcs();
        shared.retain(|arc| all.iter().all(|other| other.arcs().contains(arc)));
        assert_eq!(
            (class.arcs(), class.edges().len()),
            (shared.clone(), dag.arcs().len() - shared.len())
        );
        assert_eq!(class.cpdag(), class);
        assert!(all.iter().all(|other| other.cpdag().compare(&class).unwrap().distance() == 0));
    }
}

#[test]
fn a_comparison_counts_each_pair_once() {
    let found =
        parse("a -> b -> c\nc -- d\na -> d").compare(&parse("a -> b <- c -> d -> e")).unwrap();
    let counts = [&found.shared, &found.missing, &found.extra, &found.misoriented].map(Vec::len);
    assert_eq!(
        (counts, found.distance(), found.precision(), found.recall()),
        ([1, 1, 1, 2], 4, 0.75, 0.75)
    );
}

#[test]
fn adjustment_sets_are_the_minimal_ones_that_block_the_back_doors() {
    let mut several = 0;
    for seed in 0..120 {
        let mut graph =
            Shape { variables: 7, most_states: 2, ..Shape::NETWORK }.model(&mut seeded(seed));
        let names = Vec::from_iter(graph.variables().iter().map(|it| it.name().to_owned()));
        let Some((cause, effect)) = graph.arcs().max_by_key(|arc| graph.parents(arc.0).len())
        else {
            continue;
        };
        let structure = graph.structure();
        let (from, to) = (&names[cause.index()], &names[effect.index()]);
        let found = structure.adjustment_sets(from, to, &[]).unwrap();
        several += usize::from(found.len() > 1);

        // Pearl's back-door criterion, which the minimal sets meet, by trying every set.
        let mut below = vec![cause];
        while let Some(arc) =
            graph.arcs().find(|arc| below.contains(&arc.0) && !below.contains(&arc.1))
        {
            below.push(arc.1);
        }
        Vec::from_iter(graph.children(cause))
            .into_iter()
            .for_each(|id| graph.remove_arc(cause, id).unwrap());
        let members =
            |set: u32| Vec::from_iter(graph.ids().filter(|id| set >> id.index() & 1 == 1));
        let valid = Vec::from_iter((0..128).filter(|&set| {
            members(set).iter().all(|id| !below.contains(id))
                && graph.query().d_separated(&[cause], &[effect], &members(set)).unwrap()
        }));
        let minimal = valid
            .iter()
            .filter(|&&set| valid.iter().all(|&other| other == set || other & set != other));
        let named =
            |&set: &u32| Vec::from_iter(members(set).into_iter().map(|id| graph[id].name()));
        assert_eq!(BTreeSet::from_iter(found), minimal.map(named).collect(), "seed {seed}");
    }
    assert!(several > 3);
    let open = parse("a -- b -> c\nd -> c");
    assert!(matches!(open.adjustment_sets("a", "c", &[]), Err(Error::NotIdentified { .. })));
    assert!(parse("b -> a").adjustment_sets("a", "b", &[]).unwrap().is_empty());
}

#[test]
fn an_experts_arcs_are_fitted_to_a_table() {
    let rows = (0..40).map(|age| format!("{age}x,{},{},{}\n", 2 * age, age >= 30, age % 2));
    let table = TableSource::bytes(format!("note,Age,ill,sex\n{}", String::from_iter(rows)));
    let (structure, columns) =
        (parse("age -> ill\nsex -- ill"), Columns::new().edges("age", [18.0, 60.0]));
    let data = columns.read_for(&structure, &table).unwrap();
    assert_eq!(data.variables()[0].states(), ["<18", "18..60", ">=60"]);
    assert!(data.warnings()[0].to_string().ends_with("ignored: note"));
    let graph =
        Learner::new().prior(prob::Prior::None).fit_structure(&structure, &data).unwrap().graph;
    assert_eq!(graph.table("ill").unwrap().probability([">=60", "true"]).unwrap(), 1.0);
    assert_fails(columns.read_for(&parse("age -> il"), &table), "did you mean `ill`?");
    assert_fails(Columns::new().edges("age", [3.0, 1.0]).read(&table), "numbers that rise");
}

#[test]
fn what_would_give_another_graph_is_refused() {
    assert_fails(Structure::parse("Age -> drug\nage -> cured"), "both `Age` and `age`");
    assert_fails(Structure::parse("[('a', 'b'), ('b', 'c')]"), "a printed list");
}

#[test]
fn a_latent_node_is_in_no_adjustment_set() {
    let graph = parse("dag { U [latent]\n U -> X\n U -> Y\n X -> Y }");
    assert!(graph.adjustment_sets("X", "Y", &[]).unwrap().is_empty());
}
