//! Frequency tables, and rows with weights.

use prob::{Cases, Columns, Data, Error, Learner, Prior, Remedy, Score};

use crate::common::{assert_close, assert_fails};
use crate::learning::file;

/// Ten times the counts of Charig et al. (1986).
const KIDNEY_STONES: &str = "treatment,stone,success,patients
A,small,yes,810\nA,small,no,60\nA,large,yes,1920\nA,large,no,710
B,small,yes,2340\nB,small,no,360\nB,large,yes,550\nB,large,no,250\n";

pub fn kidney_stones() -> Data {
    Columns::new().weights("patients").read(file(KIDNEY_STONES)).unwrap()
}

#[test]
fn a_weight_is_as_good_as_so_many_rows() {
    for gap in ["", "?"] {
        let (mut counted, mut repeated) = ("x,y,z,n\n".to_owned(), "x,y,z\n".to_owned());
        for i in 0..60 {
            let y = if i % 7 == 0 && !gap.is_empty() { gap } else { ["low", "high"][i / 30] };
            let (row, count) = (format!("{i}.5,{y},{}", ["a", "b"][i % 2]), i * i % 23 + 1);
            counted += &format!("{row},{count}\n");
            repeated += &format!("{row}\n").repeat(count);
        }
        let counted = Columns::new().weights("n").read(file(&format!("{counted}0.5,?,a,0\n")));
        let (counted, repeated) = (counted.unwrap(), Data::read(file(&repeated)).unwrap());
        assert_eq!(counted.variables(), repeated.variables());
        let nearly = counted.weights().unwrap().iter().map(|weight| weight * (1.0 + 1e-12));
        let fractional = counted.clone().with_weights(nearly.collect::<Vec<_>>()).unwrap();
        for score in [Score::Bic, Score::Bdeu(1.0)] {
            let bic = |data| Learner::new().score(score).learn(data).unwrap().bic;
            assert_close(&[bic(&counted), bic(&fractional)], &[bic(&repeated); 2], 1e-3);
        }
    }
}

#[test]
fn a_frequency_table_is_not_taken_for_single_cases() {
    let table = file(KIDNEY_STONES);
    let graph = Learner::new().learn(&kidney_stones()).unwrap().graph;
    let sparse = file("eye,hair,n\nblue,fair,3\nblue,dark,1\nbrown,dark,3\ngreen,red,1\n");
    for refused in [Data::read(&table), Data::read_for(&graph, &table), Data::read(sparse)] {
        assert!(matches!(refused, Err(Error::Column { remedy: Remedy::Weights, .. })));
    }
    assert_eq!(Columns::new().unweighted().read(&table).unwrap().cases(), 8.0);
    let data = Cases::open(&graph, &table, None).unwrap().weights("patients").into_data().unwrap();
    let fit = graph.fit(&data, Prior::None).unwrap();
    let success = fit.graph.query().observe("treatment", "A").marginal("success").unwrap();
    assert_close(success.values(), &[0.22, 0.78], 1e-12);
    assert_eq!(data.warnings(), []);

    // A designed experiment with a coded outcome, and a list of people.
    assert!(Data::read(file("a,b,class\nx,u,0\nx,v,1\nx,w,2\ny,u,1\ny,v,0\ny,w,2\n")).is_ok());
    assert!(Data::read(file("name,sex,age\nA,f,31\nB,m,45\nC,f,27\nD,m,60\n")).is_ok());
}

#[test]
fn bad_weights_are_named() {
    let read = |cells: &str| Columns::new().weights("w").read(file(&format!("x,w\n{cells}")));
    assert_fails(read("a,1\nb,-2\n"), "line 3: `-2` in column `w` is no weight");
    assert_fails(read("a,\n"), "the empty cell in column `w` is no weight");
    assert_fails(Learner::new().learn(&read("a,0.25\nb,0.75\n").unwrap()), "must count cases");
}

#[test]
fn a_frequency_table_is_cross_validated_as_its_cases_are() {
    let table = prob::TableSource::bytes("drug,cured,n\na,yes,160\na,no,40\nb,yes,40\nb,no,160\n");
    let data = prob::Columns::new().weights("n").read(table).unwrap();
    let scores = prob::Learner::new().target("cured").cross_validate(&data, 5).unwrap();
    assert_eq!((scores.rows, scores.cases), (4, 400.0));
    assert!((scores.classification.unwrap().accuracy - 0.8).abs() < 1e-9);
}
