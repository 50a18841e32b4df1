import copy
import importlib
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import credence
from credence import kenlm, lm


def test_files_and_iterables_train_the_same_model(
    tides: lm.Model, lines: list[str], tmp_path: Path
) -> None:
    halves = [tmp_path / "a.txt", tmp_path / "b.txt"]
    halves[0].write_text("\n".join(lines[:99]))
    halves[1].write_text("\n".join(lines[99:]))
    for text in (halves, iter(lines), pd.Series([*lines, None]), (line.encode() for line in lines)):
        model = lm.train(text, 3, smoothing="witten-bell", output=tmp_path / "model.lm")
        assert pickle.dumps(model) == pickle.dumps(tides)
    with pytest.raises(ValueError, match="pathlib.Path"):
        lm.train(list(map(str, halves)), 3)
    with pytest.raises(ValueError, match="no words"):
        lm.train([], 3)
    with pytest.warns(credence.DataWarning, match="discounts"):
        lm.train(["a b"], 2)


def test_many_documents_score_as_each_does(tides: lm.Model, lines: list[str]) -> None:
    texts = [*lines * 20, "the tide\nthe zebra", "", "tide " * 20_000]
    each = [tides.perplexity(text) for text in texts]
    for many in (texts, iter(texts), np.array(texts[:9]), pl.Series(texts), pa.array(texts)):
        found = tides.perplexity(many)
        assert len(found) >= 9 and found == approx(each[: len(found)], nan_ok=True)
    frame = tides.score_documents(pd.Series(["the zebra", None], index=[5, 3]))
    assert frame["unknown"].to_dict() == {5: 1, 3: 0} and np.isnan(frame["perplexity"][3])
    assert tides.evaluate(lines)["log10_prob"] == approx(tides.score(lines).sum())
    with pytest.raises(TypeError, match="not int"):
        tides.score([3])  # type: ignore[list-item]


def test_states_words_and_draws(tides: lm.Model) -> None:
    state, total = tides.state_after(), 0.0
    for word in ["the", "café", "turns", "</s>"]:
        log10_prob, state = tides.score_word(state, word)
        total += log10_prob
    assert total == approx(tides.score("the café turns"))
    assert total == approx(sum(token[1] for token in tides.score_words("the café turns")))
    assert {tides.state_after("the tide turns near"), tides.state_after("the gull turns near")} != {
        lm.State()
    }

    (word, probability), *_ = tides.next_words("the tide turns")
    probabilities = 10.0 ** tides.next_log10_probs("the tide turns")
    assert word == "near" == tides.words()[probabilities.argmax()]
    assert probability == approx(probabilities.max()) and probabilities.sum() == approx(1, 1e-5)
    assert "café" in tides and "zebra" not in tides
    drawn = tides.generate("the gull", 20, seed=3)
    assert drawn == tides.generate("the gull", 20, seed=3) != tides.generate("the gull", 20)
    assert all(sentence.startswith("the gull") for sentence in drawn)


def test_kenlms_interface(tides: lm.Model, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    tides.save(tmp_path / "tides.arpa")
    monkeypatch.setitem(sys.modules, "kenlm", sys)
    kenlm.install()
    config = kenlm.Config()
    config.load_method = kenlm.LoadMethod.LAZY
    model = importlib.import_module("kenlm").LanguageModel(str(tmp_path / "tides.arpa"), config)
    assert (model.order, model.path) == (3, bytes(tmp_path / "tides.arpa"))
    assert pickle.loads(pickle.dumps(model)).score(b"the tide") == approx(tides.score("the tide"))

    state, after = kenlm.State(), kenlm.State()
    model.BeginSentenceWrite(state)
    start = copy.copy(state)
    assert (
        model.score("") == model.BaseScore(state, "</s>", after) < 0 == model.score("", eos=False)
    )
    assert model.BaseScore(state, "the", state) == model.score("the", eos=False)
    assert state != start and len({state, copy.deepcopy(state), start}) == 2
    model.NullContextWrite(state)
    assert model.BaseFullScore(state, "zebra", after).oov and "zebra" not in model
    assert [length for _, length, _ in model.full_scores("the tide", bos=False, eos=False)] == [
        1,
        2,
    ]
    with pytest.raises(OSError, match="Cannot read model"):
        kenlm.Model(tmp_path / "absent.arpa")


def test_kenlms_own_scores(shared: Path) -> None:
    text = (shared / "kenlm/kenlm-scores.jsonl").read_text()
    cases = list(map(json.loads, text.splitlines()))
    assert len(cases) > 50
    for case in cases:
        model, line = kenlm.Model(shared / "kenlm" / case["model"]), case["text"]
        assert model.score(line) == approx(case["score"], 1e-6), case
        assert model.score(line, bos=False, eos=False) == approx(case["no_markers"], 1e-6), case
        assert model.perplexity(line) == approx(case["perplexity"], 1e-5), case
        for ours, theirs in zip(model.full_scores(line), case["full_scores"], strict=True):
            assert ours[0] == approx(theirs[0], 1e-6) and ours[2] == theirs[2], case
            # KenLM counts the n-grams that it adds to a file that lacks some suffixes.
            assert ours[1] == theirs[1] or case["model"] == "holes3.arpa", case


def test_a_file_of_kenlms_takes_a_tokenizer_and_pickles_by_its_path() -> None:
    path = Path(__file__).parents[2] / "lm/tests/lm/kenlm/probing.bin"
    model = pickle.loads(pickle.dumps(lm.Model.load(path, tokenizer="text")))
    assert model.tokenize("The FERRY!") == ["the", "ferry", "!"]
    assert model.score("The FERRY") == approx(kenlm.Model(path).score("the ferry"))
    state = model.state_after("the")
    words = ["Ferry", "tide", "zebra"]
    each = [model.score_word(state, word) for word in words]
    assert model.score_beam([(state, word) for word in words]) == each
    assert model.score_text(state, "FERRY") == each[0]


def test_filters_on_lists_and_on_parquet(tides: lm.Model, lines: list[str], tmp_path: Path) -> None:
    texts = [lines[0], "turns the near the", "the tide " * 9, None]
    keep = lm.Filter(tides, like=lines)
    assert keep.keeps(texts).tolist() == [True, False, False, False] and keep.keeps(lines[0])
    assert lm.Filter(tides, like=lines, max_perplexity=9).bounds["max_perplexity"] == 9
    when = pd.Timestamp("2024-05-01", tz="Europe/Paris")
    crawl = pd.DataFrame({"text": texts, "when": when, "site": pd.Categorical(list("abab"))})
    crawl.to_parquet(tmp_path / "crawl.parquet")
    paths = [tmp_path / name for name in ("crawl.parquet", "kept.parquet", "rest.jsonl")]
    assert keep.filter_files(paths[0], paths[1], rejected=paths[2]) == (1, 3)
    pd.testing.assert_frame_equal(pd.read_parquet(paths[1]), crawl[:1], check_categorical=False)
    assert pd.read_json(paths[2], lines=True)["site"].tolist() == list("bab")
    tides.annotate(paths[0], paths[1], buckets=True)
    scores = tides.score_documents(crawl["text"], buckets=True)
    added = pd.read_parquet(paths[1])
    assert added["perplexity"].to_numpy() == approx(scores["perplexity"].to_numpy(), nan_ok=True)
    assert added["bucket"].tolist() == scores["bucket"].tolist()
    assert lm.train(paths[0], 1, smoothing="witten-bell", field="site").words()[1:3] == ["a", "b"]


def test_mixing_and_shrinking(tides: lm.Model, lines: list[str], tmp_path: Path) -> None:
    other = lm.train(["a zebra waits"], 2, smoothing="witten-bell")
    mixed, weights = lm.mix([tides, other], tune_on=[*lines[:9], "a zebra"])
    assert weights[0] > 0.9 and "zebra" in mixed
    differences = tides.score_documents([lines[0], "a zebra"], against=other)
    assert np.sign(differences["cross_entropy_difference"]).tolist() == [-1, 1]
    mixed.save(tmp_path / "mixed.lm")
    lm.convert(tmp_path / "mixed.lm", tmp_path / "small.lm", bits=4, max_size=7000)
    assert (tmp_path / "small.lm").stat().st_size <= 7000
    assert lm.Model.load(tmp_path / "small.lm").words() == mixed.words()


def test_parquet_keeps_its_types(tides: lm.Model, tmp_path: Path) -> None:
    crawl = pd.DataFrame({"text": ["the tide"] * 2, "id": pd.array([2**60 + 1, None], "Int64")})
    crawl["until"] = np.array(["9999-12-31", "2024-01-31"], "datetime64[us]")
    source, target = tmp_path / "crawl.parquet", tmp_path / "kept.parquet"
    for rows in (crawl, crawl[:0]):
        rows.to_parquet(source, use_deprecated_int96_timestamps=True)
        lm.Filter(tides, max_unknown=0).filter_files(source, target)
        pd.testing.assert_frame_equal(pd.read_parquet(target), rows)
