"""A search works on stand-ins that lack some options. The core that it chooses must have every one that was given."""

from dataclasses import fields

import pytest
from sklearn.datasets import make_blobs
from sklearn.svm import LinearSVC

from svmgen.flow import Search, Settings, choose_design
from svmgen.flow.explore.shortlist import front_end_cores
from svmgen.model.data import load_data
from svmgen.model.search.evaluator import Evaluator
from svmgen.spec.options import CoreOptions

ROWS = make_blobs(120, 3, centers=2, cluster_std=2, random_state=1)
QUICK = {"samples": 200, "scaling": "minmax", "gamma": 2**-3, "lambda_": 2**-6}

ANY_CORE = {"bus": "axi", "bus_width": 16, "counter_bits": 5, "arith": "carry-save", "reset": "sync-low"}
ANY_CORE |= {"clock_gate": True}
LEARNING = ANY_CORE | {"rounding": "stochastic", "rounding_seed": 7, "decay": "step", "gamma_steps": 2, "restore": True}
FOLDED = LEARNING | {"lanes": 2, "pipeline": 2}
SERIAL = LEARNING | {"serial": True}
GUARDED = {"guard": 2}
FROZEN = ANY_CORE | {"frozen": True, "pipeline": 3}
ON_APB = {"bus": "apb", "bus_width": None}
WITH_KERNEL = {"parallel": LEARNING | {"pipeline": 1}, "folded": FOLDED | ON_APB, "frozen": FROZEN}


def kept(design, options):
    return {name: getattr(design, name) for name in options}


def test_every_option_is_tried_away_from_its_default():
    given = FOLDED | FROZEN | GUARDED | SERIAL
    assert [each.name for each in fields(CoreOptions) if given.get(each.name, each.default) == each.default] == []


@pytest.mark.parametrize(
    "options", [LEARNING, FOLDED, SERIAL, FROZEN | ON_APB], ids=["parallel", "folded", "serial", "frozen"]
)
@pytest.mark.parametrize("imported", [False, True], ids=["trained", "imported"])
def test_a_linear_core_keeps_them(options, imported):
    model = LinearSVC().fit(*ROWS) if imported else None
    assert kept(choose_design(ROWS, Settings(**QUICK, **options), model=model).design, options) == options


def test_a_guard_is_kept_and_brings_decay_on_a_step():
    design = choose_design(ROWS, Settings(samples=200, scaling="minmax", **GUARDED)).design
    assert (design.guard, design.decay) == (2, "step")


@pytest.mark.parametrize("kernel", [None, 2])
def test_a_core_that_adapts_keeps_them(kernel):
    settings = Settings(**QUICK, **FOLDED, adapt=True, kernel=kernel)
    assert kept(choose_design(ROWS, settings).design, FOLDED) == FOLDED


@pytest.mark.parametrize("options", WITH_KERNEL.values(), ids=WITH_KERNEL)
def test_a_kernel_core_keeps_them(options):
    assert kept(choose_design(ROWS, Settings(**QUICK, **options, kernel=2)).design, options) == options


@pytest.mark.parametrize("options", [FOLDED, FROZEN], ids=["folded", "frozen"])
def test_the_kernel_cores_of_explore_keep_them(options):
    search = Search(**QUICK, **options, kernel=2)
    [candidate] = front_end_cores(Evaluator(load_data(ROWS), search.for_linear_cores()), search, None)
    assert kept(candidate.design, options) == options
