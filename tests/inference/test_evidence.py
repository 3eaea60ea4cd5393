"""Names, other languages, uneven queries and the accuracy to expect, on features whose truth is known."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

import fewshot
from check_gpu.stand_ins import TOPICS, save_encoder, sentences_on
from fewshot.inference.class_names import NameEvidence, which_are_words
from fewshot.inference.held_out import HeldOut, expected_accuracy
from fewshot.inference.languages import in_the_supports_language
from fewshot.inference.support import Known, SupportSet
from fewshot.stats import wilson_interval


def test_a_name_counts_as_so_many_examples_of_its_class():
    support, labels = F.normalize(torch.tensor([[1.0, 0, 0], [1, 0, 0], [0, 1, 0]])), torch.tensor([0, 0, 1])
    moved = NameEvidence(torch.tensor([[0.0, 0, 1], [0, 0, 0]]), weight=1).moved(3 * support, labels)
    torch.testing.assert_close(moved, 3 * F.normalize(torch.tensor([[2.0, 0, 1], [2, 0, 1], [0, 1, 0]])))


def test_codes_are_no_words():
    names = ["card_lost", "退款", "7", "A", "B12", "class 1", "class 2"]
    assert which_are_words(names) == [True, True, False, False, False, False, False]


@pytest.mark.parametrize(("names", "count"), [(TOPICS[:6], True), (TOPICS[6:12], False), ([*"012345"], False)])
def test_names_count_only_where_the_examples_agree_with_them(encoder_of_topics, names, count):
    support = {name: sentences_on(topic, 2) for name, topic in zip(names, TOPICS, strict=False)}
    fitted = [fewshot.Predictor(*encoder_of_topics, f"class_names={on}").fit(support) for on in (True, False)]
    named, plain = (each.predict_proba(TOPICS[:6]) for each in fitted)
    assert np.allclose(named, plain, atol=1e-4) != count


def test_names_alone_make_a_classifier(encoder_of_topics):
    fewshot.Predictor(*encoder_of_topics).fit(TOPICS[:3]).save("m")
    answers = fewshot.Predictor.load("m").predict([sentences_on(topic, 1)[0] for topic in TOPICS[:3]])
    assert [answer.label for answer in answers] == TOPICS[:3]
    with pytest.raises(fewshot.UsageError, match="named in words"):
        fewshot.Predictor(*encoder_of_topics).fit(["1", "2"])


def test_features_of_a_foreign_query_are_replaced_and_those_of_a_familiar_one_stay():
    shared = F.normalize(torch.randn(220, 16))
    own = F.normalize(shared @ torch.randn(16, 200) + torch.randn(220, 200))
    support, familiar = torch.cat([shared, own], 1).split(200)
    foreign = torch.cat([familiar[:, :16], F.normalize(torch.randn(20, 200))], 1)
    torch.testing.assert_close(in_the_supports_language(familiar, support, 16), familiar)
    mended = in_the_supports_language(foreign, support, 16)
    assert F.cosine_similarity(foreign, familiar).mean() < 0.6 < 0.8 < F.cosine_similarity(mended, familiar).mean()


@pytest.mark.parametrize("method", ["pt_map", "tim", "laplacianshot"])
def test_a_transductive_method_minds_neither_the_order_of_its_queries_nor_uneven_classes(method):
    chance, centres = np.random.default_rng(0), 2 + 6 * np.eye(3, 8)
    labels, truth = np.arange(3).repeat(3), np.arange(3).repeat([290, 6, 4])
    support, queries = (np.abs(centres[own] + chance.normal(size=(len(own), 8))) for own in (labels, truth))
    predictor, order = fewshot.Predictor(f"method={method}").fit(support, labels), chance.permutation(len(truth))
    probabilities = predictor.predict_proba(queries)
    assert (probabilities.argmax(1) == truth).mean() > 0.97
    assert np.array_equal(predictor.predict_proba(queries[order]), probabilities[order])


def expected_from(right, shots, way=10):
    examples = [Known(str(label), "", f"{label} {number}") for label in range(way) for number in range(shots)]
    truth = F.one_hot((torch.arange(len(examples)) >= right).long(), 2).bool()
    scored = HeldOut(range(len(examples)), torch.tensor([[1.0, 0]] * len(examples)), truth)
    return expected_accuracy(scored, SupportSet(examples, torch.empty(0)), name_weight=0)


def test_the_accuracy_to_expect_is_above_the_held_out_one_only_at_few_shots():
    estimate, low, high = expected_from(11, shots=2)
    assert 0.55 < estimate < 0.8 and low < estimate < high and high > wilson_interval(11, 20)[1]
    assert expected_from(1100, shots=200) == pytest.approx((0.55, *wilson_interval(1100, 2000)), abs=0.003)
    assert expected_from(2, shots=2)[0] == 0.1  # as good as a guess


@pytest.fixture(scope="module")
def encoder_of_topics(tmp_path_factory):
    return (
        f"backbone.name={save_encoder(tmp_path_factory.mktemp('encoder'))}",
        "backbone.pooling=mean",
        "method=prototypes",
    )
