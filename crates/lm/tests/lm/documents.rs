//! Scoring and filtering documents.

use lm::{Bounds, Documents, Evaluation, Percentiles, Text, Trainer, Warning};

use crate::{check_error, fit, on_threads, opened, prose, saved, with_file};

fn scored(
    documents: &Documents,
    input: impl AsRef<[u8]>,
) -> lm::Result<Vec<(Vec<u8>, Evaluation)>> {
    let mut all = Vec::new();
    documents.for_each(&Text::new(&input), |document| {
        assert_eq!(document.line as usize, all.len() + 1);
        assert_eq!(document.scores().count() as u64, document.evaluation.tokens());
        all.push((document.record.to_vec(), document.evaluation));
        lm::Result::Ok(())
    })?;
    Ok(all)
}

#[test]
fn lines_come_back_whole_and_in_order() {
    let model = fit(&Trainer::new(3), prose(1, 500, 5000));
    let documents = Documents::new(&model);
    let input = format!("\u{feff}{}\r\n\n \nw1", prose(2, 900, 150_000));
    let all = on_threads(3, || scored(&documents, &input).unwrap());
    assert!(
        all.iter()
            .map(|(record, _)| &record[..])
            .eq(input.split_inclusive('\n').map(str::as_bytes))
    );
    assert!(all.iter().all(|(record, evaluation)| documents.score(record) == *evaluation));
}

#[test]
fn a_json_documents_lines_are_pooled() {
    let model = fit(&Trainer::new(2), "a b\né c");
    let documents = Documents::new(&model).json_field("text");
    let input = b"\xef\xbb\xbf{\"id\": [1, {\"text\": 2}], \"text\": \"a b\\n\\n\\u00e9 c\"}\r\n\n\
        {\"text\": null}\n{\"text\": \" \"}\n{\"text\": \"a \\ud83d \xff\", \"url\": \"\xff\"}";
    let all = scored(&documents, input).unwrap();
    let mut pooled = documents.score("a b");
    pooled += documents.score("é c");
    assert_eq!(all[0].1, pooled);
    assert_eq!(all.iter().map(|(_, pooled)| pooled.tokens()).collect::<Vec<_>>(), [6, 0, 0, 0, 4]);
}

#[test]
fn a_malformed_record_is_an_error_with_its_line() {
    let model = fit(&Trainer::new(2), "a b");
    let good = "{\"text\": \"a b\"}\n".repeat(40_000);
    let check = |record: &str, expected| {
        let result =
            scored(&Documents::new(&model).json_field("text"), format!("{good}{record}\n{good}?"));
        check_error(result.map(drop), &format!(", line 40001: {expected}"));
    };
    check("{\"Text\": \"a\"}", "the record has no field `text`; did you mean `Text`?");
    check("{\"text\": \"a", "`{\"text\": \"a` is not a JSON object");
    check("{\"text\": 5}", "`{\"text\": 5}` is not a JSON object with text in `text`");
    check("{\"text\": [97]}", "`{\"text\": [97]}` is not");
    check("{\"text\": \"a\"} {}", "`{\"text\": \"a\"} {}` is not");
    check("a b", "`a b` is not");
}

#[test]
fn gibberish_scores_worse_than_language() {
    let text = prose(3, 3000, 40_000);
    let model = fit(&Trainer::new(3).min_count(5), &text);
    let (language, gibberish) = (prose(4, 3000, 300), "xq zzkv qqj wvv ".repeat(20));
    let by_convention = |text: &str| model.evaluate(&Text::new(text)).unwrap().perplexity();
    assert!(by_convention(&gibberish) < by_convention(&language));

    let documents = Documents::new(&model);
    assert!(
        documents.score(&gibberish).perplexity() > 100.0 * documents.score(&language).perplexity()
    );
    assert!(
        documents.score("<unk> <unk> <unk> <unk>").perplexity()
            > 10.0 * documents.score(&language).perplexity()
    );
    assert_eq!(documents.score(&gibberish).unknown_share(), 1.0);
    let unspread = documents.unseen_words(1).unwrap();
    assert_eq!(unspread.score(&gibberish).perplexity(), by_convention(&gibberish));
}

#[test]
fn bounds_include_their_ends_and_no_empty_document() {
    let model = fit(&Trainer::new(2), "a b");
    let [known, half, empty] = ["a b", "a x", ""].map(|text| Documents::new(&model).score(text));
    let admitted = |bounds: Bounds| [known, half, empty].map(|document| bounds.admit(&document));
    let all = Bounds::perplexity(0.0, f64::INFINITY).unwrap();
    assert_eq!(admitted(all), [true, true, false]);
    assert_eq!(admitted(all.max_unknown_share(0.4).unwrap()), [true, false, false]);
    assert_eq!(
        admitted(Bounds::perplexity(half.perplexity(), half.perplexity()).unwrap()),
        [false, true, false]
    );
    check_error(Bounds::perplexity(5.0, 1.0), "5 and 1");
    check_error(all.max_unknown_share(f64::NAN), "NaN");
}

#[test]
fn percentiles_are_within_a_thousandth() {
    let mut percentiles = Percentiles::default();
    assert_eq!(percentiles.at(50.0), None);
    (1..=100_000).map(f64::from).chain([f64::NAN]).for_each(|value| percentiles.add(value));
    for percent in [1.0, 37.5, 99.0, 100.0] {
        assert!((1.0..1.001).contains(&(percentiles.at(percent).unwrap() / (1000.0 * percent))));
    }
}

#[test]
fn unk_is_shared_only_where_training_counted_it() {
    let text = prose(3, 3000, 40_000);
    for (trainer, more, unseen_words) in [
        (Trainer::new(3), "", 1),
        (Trainer::new(3).smoothing(lm::Smoothing::Katz).prune([0, 1]), "", 1),
        (Trainer::new(3), " <unk> ", 100_000),
        (Trainer::new(1).min_count(3), "", 100_000),
    ] {
        let model = fit(&trainer, format!("{text}{more}"));
        for (name, is_judged) in [("m.lm", false), ("m.arpa", true)] {
            let read = opened(saved(&model, name)).unwrap();
            let documents = Documents::new(&read);
            let (found, whole) =
                (documents.score("w1 trawler"), read.evaluate(&Text::new("w1 trawler")));
            let share = whole.unwrap().log10_prob() - found.log10_prob();
            assert!((share - (unseen_words as f64).log10()).abs() < 1e-9, "{name}: {share}");
            let warning = is_judged.then_some(Warning::UnknownWordJudged { unseen_words });
            assert_eq!(documents.warnings(&found), Vec::from_iter(warning));
        }
    }
}

#[test]
fn json_lines_are_recognised_by_their_content() {
    let model = fit(&Trainer::new(2), "a b NaN");
    let records = r#"
{"text": "a \" NaN", "scores": [NaN, -Infinity], "top": Infinity}
{"text": NaN}"#;
    with_file(records, |path| {
        let texts = |text: Text| {
            let mut all = Vec::new();
            let keep = |document: lm::Document| {
                all.push(String::from_utf8_lossy(document.text).into_owned());
                lm::Result::Ok(())
            };
            Documents::new(&model).for_each(&text, keep).map(|()| all).unwrap()
        };
        assert_eq!(texts(Text::file(path)), ["", "a \" NaN", ""]);
        assert_eq!(texts(Text::file(path).plain_lines()).concat(), records);
        let (trainer, plain) = (Trainer::new(2), Text::new("a \" NaN"));
        assert_eq!(trainer.fit_file(path).unwrap().info(), trainer.fit(&plain).unwrap().info());
        assert_eq!(model.evaluate_file(path).unwrap(), model.evaluate(&plain).unwrap());
    });
}

#[test]
fn tokens_keep_their_spelling_and_add_up() {
    let model = fit(&Trainer::new(2), "a b <unk>");
    let record = r#"{"text": "<s> a zz </s> b\n\nb</s>"}"#;
    let check = |document: lm::Document| {
        let (mut spelt, mut sum) = (Vec::new(), 0.0);
        document.for_each_token(|token| {
            spelt.push(String::from_utf8_lossy(token.text).into_owned());
            sum += f64::from(token.log10_prob);
            lm::Result::Ok(())
        })?;
        assert_eq!(spelt, ["a", "zz", "</s>", "b", "</s>", "b", "</s>"]);
        assert!((sum - document.evaluation.log10_prob()).abs() < 1e-5);
        lm::Result::Ok(())
    };
    Documents::new(&model).json_field("text").for_each(&Text::new(record), check).unwrap();
}

#[test]
fn a_list_of_documents_scores_as_each_does() {
    let model = fit(&Trainer::new(3), prose(1, 500, 5000));
    let (documents, text) = (Documents::new(&model), prose(2, 900, 60_000));
    let list = Vec::from_iter(text.lines().chain(["", "w1 w2\nw3", &text]));
    let found = on_threads(3, || documents.score_all(&list).unwrap());
    assert!(found.into_iter().eq(list.iter().map(|one| documents.score(one))));
}
