"""Choosing a kernel front end."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC
from support.curved import rings

from svmgen.flow import Settings
from svmgen.model.data import load_data
from svmgen.model.golden import FixedPointSVM, quantise_features, quantise_weights, real_weights
from svmgen.model.golden.arrays import decide
from svmgen.model.golden.front_end import learner_features
from svmgen.model.imported import read_imported
from svmgen.model.search.evaluator import Evaluator
from svmgen.model.search.kernel import choose_kernels
from svmgen.spec import Design, InputError

QUICK = Settings(samples=1000, scaling="minmax")


def evaluator_of(rows, test=None, settings=QUICK):
    return Evaluator(load_data(rows, test=test), settings)


def choose_front_end(evaluator, vectors, foreign=None):
    [choice] = choose_kernels(
        evaluator.variant(replace(evaluator.settings, kernel="auto" if vectors is None else vectors)), foreign
    )
    return choice


def design_of(evaluator, choice, **more):
    widths = {"bx": choice.bx, "bf": choice.bf, "bw": choice.bf, "int_bits": choice.int_bits} | more
    return Design(dim=evaluator.data.dim, classes=evaluator.classes, kernel=choice.part, **widths)


def loaded_labels(evaluator, choice):
    core = FixedPointSVM(design := design_of(evaluator, choice))
    core.weights = quantise_weights(design, choice.weights)
    assert (real_weights(design, core.weights) == choice.weights).all()
    return core.classify(quantise_features(design, evaluator.split(choice.scaler).x_test))


@pytest.fixture(scope="module")
def chosen():
    evaluator = evaluator_of(rings(1500, 3), rings(500, 3, seed=1))
    return evaluator, choose_front_end(evaluator, 6)


def test_the_loaded_core_follows_a_curved_boundary(chosen):
    evaluator, choice = chosen
    split = evaluator.split(choice.scaler)
    assert choice.weights.shape == (3, 7)
    assert np.mean(loaded_labels(evaluator, choice) != split.test_labels) < 0.02
    assert np.mean(choice.classify(split.x_test) != split.test_labels) < 0.02


@pytest.mark.slow
@pytest.mark.parametrize(("name", "vectors"), [("svmguide1", 8), ("pendigits.tra.gz", 32)])
def test_the_core_learns_nearly_as_well_from_zero(public_data, name, vectors):
    evaluator = evaluator_of(public_data(name), settings=Settings())
    choice = choose_front_end(evaluator, vectors)
    design, split = design_of(evaluator, choice, bw=24, lambda_=2**-14), evaluator.split(choice.scaler)
    x, x_test = (learner_features(design, quantise_features(design, each)) for each in (split.x_train, split.x_test))
    cores = FixedPointSVM([replace(design.linear, gamma=2.0**-shift) for shift in range(2, 7)])
    cores.fit(x, split.train_labels, evaluator.order(0))
    best = np.mean(cores.classify(x) != split.train_labels, axis=1).argmin()
    learned = np.mean(cores.classify(x_test)[best] != split.test_labels)
    assert learned <= np.mean(loaded_labels(evaluator, choice) != split.test_labels) + 0.015


def test_the_evidence_belongs_to_the_choice_and_travels(chosen):
    evaluator, choice = chosen[0], pickle.loads(pickle.dumps(chosen[1]))
    kernel, (rows, scores) = choice.part, choice.held_out
    assert (6, choice.bx, kernel.centre_bits, kernel.table_bits, choice.bf) in [each[:5] for each in choice.trials]
    assert [each.table_bits - kernel.table_bits for each in choice.rounding] == [-2, -1, 0, 1, 2]
    wrong, y = decide(scores, 3) != evaluator.y[rows], evaluator.y[rows]
    assert choice.validation_error == wrong.mean()
    assert choice.class_errors == tuple(wrong[y == each].mean() for each in range(3))


def test_test_rows_change_nothing_and_a_choice_repeats(chosen):
    x, y = rings(100, 3, seed=2)
    other = choose_front_end(evaluator_of(rings(1500, 3), (9 * x, y[::-1])), 6)
    assert (other.part, other.weights.tolist()) == (chosen[1].part, chosen[1].weights.tolist())


def test_validation_rows_are_unseen_also_where_they_repeat_within_groups():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 8))).add_prefix("f").assign(who=range(60), label=np.arange(60) % 2)
    evaluator = Evaluator(load_data(frame.loc[frame.index.repeat(4)], group="who"), QUICK)
    choice = choose_front_end(evaluator, 24)
    split = evaluator.split(choice.scaler)
    assert np.mean(choice.classify(split.x_train) != split.train_labels) < 0.1
    assert choice.validation_error > 0.3


def test_class_weights_move_the_boundary():
    rng, y = np.random.default_rng(0), (np.arange(2000) % 10 == 0).astype(int)
    rows = (rng.normal(size=(2000, 2)) + y[:, None], y)
    plain = choose_front_end(evaluator_of(rows), 2)
    balanced = choose_front_end(evaluator_of(rows, settings=replace(QUICK, metric="balanced")), 2)
    assert balanced.class_errors[1] < 0.35 < 0.6 < plain.class_errors[1]
    assert balanced.validation_error == pytest.approx(np.mean(balanced.class_errors))


def test_an_imported_model_is_followed_even_where_it_is_wrong():
    x, y = rings(1500)
    teacher = SVC(C=10).fit(x, np.vecdot(x - 0.3, x - 0.3) > 0.4)
    evaluator = evaluator_of((x, y == 1))
    choice = choose_front_end(evaluator, 3, read_imported(teacher))
    imported = choice.imported
    assert (imported.on_test == teacher.predict(evaluator.x_test)).all()
    assert imported.error == np.mean(imported.on_training != evaluator.y) > 0.15
    assert np.mean(loaded_labels(evaluator, choice) != imported.on_test) < 0.04
    assert choice.validation_error == pytest.approx(imported.error, abs=0.04)


def test_the_smallest_data_and_a_limit_on_the_features_bits(monkeypatch):
    x, y = rings(14)
    monkeypatch.setattr(Design, "stream_bits", 1)
    choice = choose_front_end(evaluator_of((x, np.arange(14) % 2), (x, y)), None)
    assert (choice.part.vectors, choice.bx, choice.part.centre_bits) == (2, 1, 1)


@pytest.mark.parametrize(("vectors", "words"), [(0, "1 to 4,?096"), (5000, "1 to 4,?096"), (81, "80 training rows")])
def test_an_impossible_number_of_vectors_is_refused(vectors, words):
    with pytest.raises(InputError, match=words):
        choose_front_end(evaluator_of(rings(100)), vectors)


@pytest.mark.slow
def test_the_ladder_ends_at_the_automatic_choice_which_grows_with_the_pattern():
    x = np.random.default_rng(0).uniform(0, 4, (3000, 2))
    board = evaluator_of((x, x.astype(int).sum(axis=1) % 2), settings=replace(QUICK, samples=5000))
    rungs, automatic = choose_kernels(board, several=True), choose_front_end(board, None)
    assert [each.part.vectors for each in rungs] == [2 << rung for rung in range(len(rungs))]
    assert rungs[-1].part == automatic.part
    assert automatic.validation_error < 0.1 < rungs[0].validation_error
    assert choose_front_end(evaluator_of(rings(1500)), None).part.vectors <= 4 < 16 <= automatic.part.vectors
