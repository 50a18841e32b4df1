//! CSV data, and the tables and arcs that are learnt from them.

use prob::rand::RngExt;
use prob::{Cases, Columns, Data, FactorGraph, Learner, Prior, Score, StateIndex, VarId};
use tempfile::NamedTempFile;

use crate::common::{Shape, assert_close, assert_fails, awkward, murder, on_threads, seeded};

pub fn file(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

fn rows(data: &Data) -> Vec<Vec<Option<usize>>> {
    let mut columns: Vec<_> =
        data.variables().iter().map(|v| data.states(v.name()).unwrap()).collect();
    (0..data.rows()).map(|_| columns.iter_mut().filter_map(Iterator::next).collect()).collect()
}

pub fn with_gaps(data: &Data, share: f64) -> Data {
    let (mut holed, mut rng) = (Data::new(data.variables().to_vec()).unwrap(), seeded(9));
    for row in rows(data) {
        holed
            .push(
                &row.into_iter()
                    .map(|state| state.filter(|_| !rng.random_bool(share)))
                    .collect::<Vec<_>>(),
            )
            .unwrap();
    }
    holed
}

/// The same arcs, with the parents of `child` replaced.
fn rewired(graph: &FactorGraph, child: VarId, parents: &[VarId]) -> prob::Result<FactorGraph> {
    let mut other = FactorGraph::new();
    graph.variables().iter().for_each(|v| _ = other.add_variable(v.name(), v.states()));
    for id in graph.ids() {
        let (parents, width) =
            (if id == child { parents } else { graph.parents(id) }, graph[id].states().len());
        let size =
            parents.iter().map(|&parent| graph[parent].states().len()).product::<usize>() * width;
        other.add_conditional(id, parents.to_vec(), vec![1.0 / width as f64; size])?;
    }
    Ok(other)
}

#[test]
fn states_and_parents_that_never_occur_leave_no_nan() {
    let graph = murder();
    let data = Data::read_for(
        &graph,
        file("weapon;culprit;note\nKnife;Cook;a\nknife;Cook;b\nRod;Cook;c\n"),
    )
    .unwrap();
    let check = |prior, expected: [f64; 3]| {
        let fit = graph.fit(&data, prior).unwrap();
        assert_close(
            fit.graph.table("Weapon").unwrap().values(),
            &[expected, [1.0 / 3.0; 3]].concat(),
            1e-15,
        );
        fit
    };
    check(Prior::PerCell(1.0), [1.0 / 6.0, 3.0 / 6.0, 2.0 / 6.0]);
    check(Prior::PerTable(6.0), [1.0 / 6.0, 3.0 / 6.0, 2.0 / 6.0]);
    let fit = check(Prior::None, [0.0, 2.0 / 3.0, 1.0 / 3.0]);
    let expected = (4.0_f64 / 27.0).ln();
    assert_close(&[fit.ln_likelihood, fit.bic], &[expected, expected - 2.5 * 3.0_f64.ln()], 1e-12);
    assert_fails(graph.fit(&data, Prior::PerCell(-1.0)), "the prior");
}

#[test]
fn em_ends_at_a_fixed_point_of_plain_inference() {
    for seed in 0..6 {
        let truth = Shape { zeros: 0.2, ..Shape::NETWORK }.model(&mut seeded(seed));
        let data = with_gaps(&truth.query().sample(300, seed).unwrap(), 0.3);
        let fit = truth.fit(&data, Prior::None).unwrap();
        assert!(
            fit.converged
                && fit.iterations > 0
                && fit.ln_likelihood > truth.ln_likelihood(&data).unwrap()
        );

        let graph = &fit.graph;
        let query = |row: Vec<Option<usize>>| {
            graph.query().observe_all(graph.ids().zip(row).filter_map(|(id, s)| Some((id, s?))))
        };
        let queries: Vec<_> = rows(&data).into_iter().map(query).collect();
        assert_close(
            &[queries.iter().map(|query| query.ln_evidence().unwrap()).sum()],
            &[fit.ln_likelihood],
            1e-8,
        );
        for factor in graph.factors() {
            let mut counts = vec![0.0; factor.values().len()];
            for joint in queries.iter().map(|query| query.joint(factor.variables()).unwrap()) {
                counts.iter_mut().zip(joint.values()).for_each(|(count, p)| *count += p);
            }
            let width = graph[factor.child().unwrap()].states().len();
            for (counts, row) in counts.chunks(width).zip(factor.values().chunks(width)) {
                let expected: Vec<_> = row.iter().map(|p| p * counts.iter().sum::<f64>()).collect();
                assert_close(counts, &expected, 0.05);
            }
        }
    }
}

#[test]
fn em_finds_a_hidden_cause() {
    let mut truth = FactorGraph::new();
    let cause = crate::common::binary(&mut truth, "cause");
    truth.add_conditional(cause, [], [0.5, 0.5]).unwrap();
    for index in 0..4 {
        let sign = crate::common::binary(&mut truth, index);
        truth.add_conditional(sign, [cause], [0.9, 0.1, 0.1, 0.9]).unwrap();
    }
    let mut data = Data::new(truth.variables().to_vec()).unwrap();
    rows(&truth.query().sample(2000, 0).unwrap())
        .iter()
        .for_each(|row| data.push(&[&[None], &row[1..]].concat()).unwrap());
    let uniform = rewired(&truth, cause, &[]).unwrap();
    assert!(
        uniform.fit(&data, Prior::None).unwrap().ln_likelihood
            > truth.ln_likelihood(&data).unwrap()
    );
}

#[test]
fn no_single_arc_improves_a_learnt_network() {
    // Many states are counted row by row, and few in bitmaps.
    for (seed, variables, most_states) in [(0, 7, 3), (1, 7, 4), (2, 4, 40)] {
        let truth =
            Shape { variables, most_states, most_parents: 2, decades: 6.0, ..Shape::NETWORK }
                .model(&mut seeded(seed));
        let data = truth.query().sample(20_001, 0).unwrap();
        let best = Learner::new().prior(Prior::None).learn(&data).unwrap();
        assert!(best.bic >= truth.fit(&data, Prior::None).unwrap().bic - 1e-6, "seed {seed}");
        for (child, other) in
            truth.ids().flat_map(|child| truth.ids().map(move |other| (child, other)))
        {
            let mut parents = best.graph.parents(child).to_vec();
            match parents.iter().position(|&parent| parent == other) {
                Some(at) => _ = parents.remove(at),
                None => parents.push(other),
            }
            let neighbour = rewired(&best.graph, child, &parents)
                .and_then(|graph| graph.fit(&data, Prior::None));
            assert!(neighbour.map_or(true, |fit| fit.bic <= best.bic + 1e-6), "seed {seed}");
        }
    }
}

#[test]
fn the_search_obeys_its_rules_under_both_scores_and_with_gaps() {
    let truth = Shape { decades: 3.0, ..Shape::NETWORK }.model(&mut seeded(1));
    let complete = truth.query().sample(3000, 0).unwrap();
    let arcs = |graph: &FactorGraph| graph.ids().map(|id| graph.parents(id).len()).sum::<usize>();
    for (score, data) in [(Score::Bic, with_gaps(&complete, 0.1)), (Score::Bdeu(1.0), complete)] {
        let learner = Learner::new().score(score);
        let free = on_threads(1, || learner.learn(&data).unwrap());
        assert_eq!(free.graph, on_threads(3, || learner.learn(&data).unwrap().graph));
        assert!(
            free.bic > truth.fit(&data, Prior::None).unwrap().bic - 30.0
                && arcs(&free.graph) <= arcs(&truth) + 1
        );

        let child = truth.ids().find(|&id| !free.graph.parents(id).is_empty()).unwrap();
        let parent = free.graph.parents(child)[0];
        let (from, to) = (truth[parent].name(), truth[child].name());
        let forbidden = learner.clone().forbid(from, to).max_parents(1).learn(&data).unwrap().graph;
        assert!(
            forbidden.parents(child) != [parent]
                && truth.ids().all(|id| forbidden.parents(id).len() <= 1)
        );
        assert!(
            learner
                .clone()
                .require(to, from)
                .learn(&data)
                .unwrap()
                .graph
                .parents(parent)
                .contains(&child)
        );
        assert_fails(learner.clone().require(to, from).require(from, to).learn(&data), "cycle");
        assert_fails(
            learner.require(to, from).forbid(to, from).learn(&data),
            "both required and forbidden",
        );
    }
}

#[test]
fn measurements_are_cut_into_bins_that_take_raw_numbers_later() {
    let row = |i: usize| {
        format!("{},{}.0,{}\n", i as f64 / 4.0, 8 + i % 3, ["None", "NA", "é", "e\u{301}"][i % 4])
    };
    for count in [40, 4000] {
        let table =
            file(&("mass,grade,kind\n".to_owned() + &(0..count).map(row).collect::<String>()));
        let data = Data::read(&table).unwrap();
        let states: Vec<_> =
            data.variables().iter().map(|variable| variable.states().join(" ")).collect();
        let [a, b, c] = [1.0, 2.0, 3.0].map(|quarter| quarter * count as f64 / 16.0);
        assert_eq!(states, [&format!("<{a} {a}..{b} {b}..{c} >={c}"), "8 9 10", "None é"]);
        assert_eq!(
            (data.missing(), data.states("mass").unwrap().filter(|&s| s == Some(1)).count()),
            (count / 4, count / 4)
        );
        let graph = Learner::new().learn(&data).unwrap().graph;
        assert_eq!(Data::read_for(&graph, &table).unwrap(), data);
        assert_eq!(graph.observation(&format!("mass={b}")).unwrap().1, StateIndex(2));
    }
    let mostly_zero =
        format!("x\n{}{}", "0\n".repeat(90), (1..13).map(|x| format!("{x}\n")).collect::<String>());
    assert_eq!(
        Data::read(file(&mostly_zero)).unwrap().variables()[0].states(),
        ["<1", "1..5", "5..9", ">=9"]
    );
    assert_fails(Data::read(file(&mostly_zero.replace('\n', " kg\n"))), "`0 kg` in column");
    let dirty = file(&format!("{mostly_zero}12 kg\n"));
    assert_fails(Data::read(&dirty), "line 104: `12 kg` in column `x` is not a number");
    assert_eq!(
        Columns::new().categorical(["X"]).read(&dirty).unwrap().variables()[0].states().len(),
        14
    );
    let names =
        file(&("id,x\n".to_owned() + &(0..2000).map(|i| format!("p{i},a\n")).collect::<String>()));
    assert_fails(Data::read(&names), "ignore the column");
    assert_eq!(Columns::new().ignore(["id"]).read(&names).unwrap().rows(), 2000);
}

#[test]
fn what_counts_as_missing() {
    let table = file("ion,dose\nNa,1\nNA,-999\nK,\n");
    let graph = Learner::new().learn(&Data::read(&table).unwrap()).unwrap().graph;
    assert_eq!(
        rows(&Data::read_for(&graph, &table).unwrap()),
        [[Some(1), Some(1)], [None, Some(0)], [Some(0), None]]
    );
    let data = Columns::new().missing(["-999"]).read(&table).unwrap();
    assert_eq!(data.row(1).collect::<Vec<_>>(), [Some("NA"), None]);

    assert_eq!(Data::read(file("region,paid\nEMEA,TRUE\nNA,NA\n")).unwrap().missing(), 1);
    let continents = file("continent,count\nEU,1\nNA,NA\n?,2\nSA,3\n");
    let data = Data::read(&continents).unwrap();
    assert_eq!(data.row(1).collect::<Vec<_>>(), [Some("NA"), None]);
    assert_eq!(data.missing(), 2);
    assert_eq!(Columns::new().missing(["NA", "?"]).read(&continents).unwrap().missing(), 3);
}

#[test]
fn awkward_states_and_gaps_survive_csv() {
    let (graph, table) = (awkward(), file(""));
    let data = with_gaps(&graph.query().sample(500, 0).unwrap(), 0.2);
    data.save(&table).unwrap();
    assert_eq!(Data::read_for(&graph, &table).unwrap(), data);
}

#[test]
fn a_case_may_observe_nothing() {
    let (graph, table) = (murder(), file("Culprit,Weapon\n,\nCook,Rod\n\n,\n,Rod\n,\n"));
    let cases = Cases::open(&graph, &table, None).unwrap().map(Result::unwrap);
    let cases: Vec<_> = cases.map(|case| (case.line, case.evidence.unwrap().len())).collect();
    assert_eq!(cases, [(2, 0), (3, 2), (5, 0), (6, 1)]);
}

#[test]
fn cases_name_a_bad_cell_and_a_misspelt_column() {
    let graph = murder();
    let cases =
        Cases::open(&graph, file("who,Weapon,room\nA,Rod,x\nB,Rot,x\nC,?,x\n"), Some("Who"))
            .unwrap();
    assert_eq!(cases.ignored().collect::<Vec<_>>(), ["room"]);
    let [a, b, c] = cases.map(Result::unwrap).collect::<Vec<_>>().try_into().unwrap();
    assert_eq!(
        (a.label.unwrap(), a.evidence.unwrap()[0].1, c.evidence.unwrap().len()),
        ("A".into(), 2, 0)
    );
    assert_fails(
        b.evidence,
        "line 3: `Rot` in column `Weapon` is none of its states; did you mean `Rod`?",
    );
    assert_fails(Cases::open(&graph, file("Culprit,Waepon\n"), None), "did you mean `Weapon`?");
    assert_fails(Data::read_for(&graph, file("Culprit\nCook\n")), "no column `Weapon`");
}

#[test]
fn a_gap_among_measurements_is_one_in_later_cases_too() {
    let rows: String = (0..40).map(|i| format!("{i}.5,a\n")).collect();
    let table = file(&format!("x,y\n{rows}None,a\nna,b\n"));
    let data = Data::read(&table).unwrap();
    let graph = Learner::new().learn(&data).unwrap().graph;
    assert_eq!((data.missing(), Data::read_for(&graph, &table).unwrap()), (2, data));
    assert_fails(Data::read_for(&graph, file("x,y\n1,None\n")), "none of its states");
}

#[test]
fn a_repeated_header_is_no_data() {
    for mark in ["", "\u{feff}"] {
        let joined = file(&format!("rain,grass\nyes,wet\n{mark}rain,grass\nno,dry\n"));
        assert_fails(Data::read(joined), "line 3: the header stands here again");
    }
    for text in ["milk,tea\nno,no\nmilk,tea\nmilk,no\n", "0,1\n1,0\n0,1\n1,0\n", "a\nb\na\nb\n"] {
        assert_eq!(Data::read(file(text)).unwrap().rows(), 3);
    }
}

#[test]
fn long_codes_keep_their_digits() {
    let codes = ["12345678901234567890", "12345678901234567891", "22345678901234567890"];
    let data = Data::read(file(&format!("code\n{}\n", codes.join("\n")))).unwrap();
    assert_eq!(data.variables()[0].states(), codes);
    assert_fails(data.variables()[0].state("22345678901234567891"), "has no state");
}

#[test]
fn a_number_finds_its_equal_before_a_bin() {
    let variable = prob::Variable::new("dose", ["0", "<5", ">=5", "1e20"]).unwrap();
    let found = ["0.0", "2", "7", "1.0e20"].map(|text| variable.state(text).unwrap());
    assert_eq!(found, [0, 1, 2, 3]);
}
