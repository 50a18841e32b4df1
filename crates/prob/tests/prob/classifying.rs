//! Classifiers, and the scores of held-out rows.

use prob::rand::RngExt;
use prob::{Algorithm, Cases, Columns, Data, Learner, Prior, TableSource};

use crate::common::{Shape, assert_close, assert_fails, murder, on_threads, seeded};
use crate::learning::with_gaps;

/// The class follows `dose` from 7 on, but for one row in ten. `copy` is `sign` again.
fn trial(rows: usize, seed: u64) -> TableSource {
    let mut rng = seeded(seed);
    let row = |_| {
        let (dose, noise) = (rng.random_range(0.0..10.0), rng.random_range(0.0..1.0));
        let is_ill = (dose >= 7.0) != rng.random_bool(0.1);
        let sign = is_ill != rng.random_bool(0.3);
        format!("{dose:.3},{noise:.3},{sign},{sign},{is_ill}\n")
    };
    TableSource::bytes(format!(
        "dose,noise,sign,copy,ill\n{}",
        String::from_iter((0..rows).map(row))
    ))
}

#[test]
fn a_classifier_finds_the_cut_and_counts_no_attribute_twice() {
    let data = Data::read(trial(2000, 0)).unwrap();
    let log_loss = |learner: Learner| {
        let graph = learner.target("ill").learn(&data).unwrap().graph;
        let test = Cases::open(&graph, trial(4000, 1), None).unwrap().into_test_data().unwrap();
        (graph.evaluate(&test, Some("ill")).unwrap().classification.unwrap().log_loss, graph)
    };
    let (chosen, graph) = log_loss(Learner::new());
    let dose = &graph.variables()[0];
    assert!(
        dose.states().len() == 2 && dose.state(6.9).unwrap() == 0 && dose.state(7.1).unwrap() == 1
    );
    let naive = Learner::new().algorithm(Algorithm::NaiveBayes);
    let (shrunk, plain) = (log_loss(naive.clone()).0, log_loss(naive.prior(Prior::PerCell(1.0))).0);
    // The true probabilities score 0.296.
    assert!(chosen < 0.31 && shrunk < 0.31 && plain > shrunk + 0.015, "{chosen} {shrunk} {plain}");

    let tan = log_loss(Learner::new().algorithm(Algorithm::Tan)).1.structure();
    let links = |arc: &(&str, &str)| [("copy", "sign"), ("sign", "copy")].contains(arc);
    // The noise has one bin, so the tree joins the other three.
    assert!(tan.arcs().iter().any(links) && tan.arcs().len() == 4 + 2, "{:?}", tan.arcs());
    let fixed = Columns::new().bins(3).read(trial(300, 0)).unwrap();
    assert_eq!(
        Learner::new().target("ill").learn(&fixed).unwrap().graph.variables(),
        fixed.variables()
    );
}

#[test]
fn scores_are_those_of_plain_inference() {
    for seed in 0..10 {
        let truth = Shape::NETWORK.model(&mut seeded(seed));
        let data = with_gaps(&truth.query().sample(60, seed).unwrap(), 0.15);
        let (mut hits, mut losses) = (0.0, Vec::new());
        for row in 0..data.rows() {
            let cells = Vec::from_iter(truth.ids().zip(data.row(row)));
            let Some(class) = cells[0].1 else { continue };
            let evidence = cells[1..].iter().filter_map(|&(id, state)| Some((id, state?)));
            let posterior = truth.query().observe_all(evidence).exact().unwrap();
            hits += f64::from(
                truth.variables()[0].states()[posterior.likeliest("v0").unwrap()] == class,
            );
            losses.push(-posterior.probability("v0", class).unwrap().ln());
        }
        let (found, count) = (
            truth.evaluate(&data, Some("v0")).unwrap().classification.unwrap(),
            losses.len() as f64,
        );
        assert_close(
            &[found.accuracy, found.log_loss],
            &[hits / count, losses.iter().sum::<f64>() / count],
            1e-12,
        );
    }
}

#[test]
fn a_state_that_training_never_saw_is_unobserved_and_counted() {
    let data = Data::read(TableSource::bytes("a,b\nx,no\nx,no\ny,yes\ny,no\nx,no\n")).unwrap();
    let graph = Learner::new().require("a", "b").prior(Prior::None).learn(&data).unwrap().graph;
    let open = |text: &str| {
        Cases::open(&graph, TableSource::bytes(text), None).unwrap().into_test_data().unwrap()
    };
    let test = open("a,b\nz,yes\nz,no\nx,no\nx,maybe\n");
    let scores = graph.evaluate(&test, Some("b")).unwrap();
    assert_eq!(
        (scores.unseen, test.warnings().len(), scores.classification.as_ref().unwrap().rows),
        (3, 2, 3)
    );
    assert_close(&[scores.ln_likelihood], &[(0.2 * 0.8 * 0.6 * 0.6_f64).ln()], 1e-12);
    assert_eq!(scores.classification.unwrap().auc, Some(0.75));
    assert_fails(graph.evaluate(&open("a\nx\n"), Some("b")), "no row has a known class");
    assert_eq!(
        graph.evaluate(&open("a,b\nx,yes\n"), Some("b")).unwrap().classification.unwrap().log_loss,
        f64::INFINITY
    );
}

#[test]
fn cross_validation_never_sees_the_rows_that_it_scores() {
    // Nothing predicts this class, though each name and some cut would seem to.
    let mut rng = seeded(0);
    let rows =
        (0..200).map(|row| format!("n{row},{:.4},{}\n", rng.random::<f64>(), rng.random_bool(0.5)));
    let data =
        Data::read(TableSource::bytes(format!("name,x,y\n{}", String::from_iter(rows)))).unwrap();
    let [one, two] = [1, 2].map(|threads| {
        on_threads(threads, || Learner::new().target("y").cross_validate(&data, 4).unwrap())
    });
    assert_eq!((&one, one.rows, one.unseen), (&two, 200, 200));
    assert!(one.classification.unwrap().log_loss > 0.68);

    let sample = murder().query().sample(2000, 0).unwrap();
    let held_out = Learner::new().cross_validate_fit(&murder(), &sample, 5).unwrap().ln_likelihood;
    let own = Learner::new().fit(&murder(), &sample).unwrap().ln_likelihood;
    assert!((own - 15.0..own).contains(&held_out));
    assert_fails(Learner::new().cross_validate(&sample, 1), "folds");
}

#[test]
fn tiny_and_odd_tables_give_a_classifier_or_a_reason() {
    let learn = |text: &str| {
        Learner::new().target("y").learn(&Data::read(TableSource::bytes(text)).unwrap())
    };
    for text in ["x,y\na,no\nb,yes\n", "y\nno\nyes\nno\n", "x,y\na,no\n,yes\na,\na,no\n"] {
        assert!(learn(text).unwrap().ln_likelihood.is_finite());
    }
    assert_fails(learn("x,y\na,no\nb,no\n"), "fewer than two classes");
}
