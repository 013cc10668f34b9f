"""`spsvm-train` and `spsvm-predict`, which stand in for LIBSVM's programs. Our own options are the long flags."""

import logging
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from svmgen.spec import InputError
from svmgen.spec.design import check_seed
from svmgen.util.files import check_output, write_output

from .options import Seed, with_groups
from .running import new_app, run

if TYPE_CHECKING:
    from svmgen.model.spsvm.options import Options

log = logging.getLogger(__name__)

_OTHER_TYPES = {1: "nu-SVC", 2: "one-class SVM", 3: "epsilon-SVR", 4: "nu-SVR"}
Quiet = Annotated[bool, Option("-q", help="Print no summary.")]
Memory = Annotated[
    float | None, Option("--max-memory", metavar="MB", help="A limit beside the rows read. Default: about 2048.")
]
train_app, predict_app = new_app(), new_app()


@dataclass(frozen=True)
class Training:
    """The flags that reach the solver."""

    svm_type: Annotated[int, Option("-s", metavar="TYPE", min=0, max=4, help="Only 0, C-SVC.")] = 0
    kernel: Annotated[
        int, Option("-t", metavar="KERNEL", min=0, max=4, help="0 linear, 1 polynomial, 2 RBF, 3 sigmoid.")
    ] = 2
    degree: Annotated[int, Option("-d", metavar="DEGREE", min=0, max=2**31 - 1, help="Of the polynomial.")] = 3
    gamma: Annotated[float, Option("-g", metavar="GAMMA", help="0 takes 1 over the largest index.")] = 0
    coef0: Annotated[float, Option("-r", metavar="COEF0", help="Of the polynomial and the sigmoid.")] = 0
    cost: Annotated[float, Option("-c", metavar="COST", help="C.")] = 1
    tolerance: Annotated[float, Option("-e", metavar="EPSILON", help="The tolerance, as a share.")] = 0.001
    cache: Annotated[float, Option("-m", metavar="MB", help="The cache for kernel values.")] = 100
    probability: Annotated[int, Option("-b", metavar="0|1", min=0, max=1, help="Train for probabilities.")] = 0
    shrinking: Annotated[int, Option("-h", metavar="0|1", min=0, max=1, help="Has no effect.")] = 1
    nu: Annotated[float, Option("-n", hidden=True)] = 0.5  # C-SVC ignores these two in LIBSVM as well
    epsilon: Annotated[float, Option("-p", hidden=True)] = 0.1
    basis: Annotated[
        int | None, Option(metavar="N", min=1, help="The most vectors for each pair of classes. Default: as pays.")
    ] = None
    max_iter: Annotated[int, Option(metavar="N", min=1, help="The most Newton steps for each pair.")] = 1000
    max_memory: Memory = None
    gpu: Annotated[bool, Option("--gpu", help="Train on the GPU, through PyTorch.")] = False
    seed: Seed = 0

    def __post_init__(self) -> None:
        if self.svm_type:
            raise InputError(
                f"Only C-SVC (-s 0) is supported, and -s {self.svm_type} is {_OTHER_TYPES[self.svm_type]}."
            )
        if self.kernel == 4:
            raise InputError("A precomputed kernel (-t 4) is not supported.")
        positive = {"-c": self.cost, "-e": self.tolerance, "-m": self.cache, "-g": self.gamma or None}
        for flag, value in (positive | {"--max-memory": self.max_memory}).items():
            _check_positive(flag, value)
        if not math.isfinite(self.coef0):
            raise InputError(f"-r must be a finite number, not {self.coef0}.")
        check_seed(self.seed)

    def options(self, largest_index: int) -> "Options":
        from svmgen.model.spsvm.kernels import KERNELS, Kernel
        from svmgen.model.spsvm.options import MEGABYTE, Options

        return Options(
            kernel=Kernel(KERNELS[self.kernel], self.gamma or 1 / max(largest_index, 1), self.degree, self.coef0),
            c=self.cost,
            tolerance=self.tolerance,
            most_steps=self.max_iter,
            budget=self.basis,
            memory=self.max_memory and self.max_memory * MEGABYTE,
            cache=self.cache * MEGABYTE,
            probability=bool(self.probability),
            device="cuda" if self.gpu else "cpu",
            seed=self.seed,
        )


@train_app.command()
@with_groups
def train(
    training_set_file: Annotated[Path, Argument(help="Rows in LIBSVM's format, plain or gzipped.")],
    model_file: Annotated[Path | None, Argument(help="Default: the data file's name and .model, here.")] = None,
    *,
    training: Training,
    weights: Annotated[
        list[str] | None, Option("-w", metavar="LABEL WEIGHT", help="As in -w1 5: multiplies that class's C.")
    ] = None,
    folds: Annotated[int | None, Option("-v", metavar="N", min=2, help="Cross-validate, and save no model.")] = None,
    quiet: Quiet = False,
) -> None:
    """Train a kernel SVM with SP-SVM, and write a model that svm-predict reads too."""
    class_weights = [_class_weight(text) for text in weights or ()]
    model_file = model_file or Path(f"{training_set_file.name}.model")
    if folds is None:
        check_output(model_file, inputs=[training_set_file])
    from svmgen.model.spsvm.libsvm_files import model_text, read_data
    from svmgen.model.spsvm.libsvm_jobs import LabelledRows

    data = read_data(training_set_file)
    rows, options = LabelledRows(str(training_set_file), data, class_weights), training.options(data.x.shape[1] - 1)
    with _warnings_logged():
        if folds is not None:
            print(f"Cross Validation Accuracy = {100 * rows.cross_validate(folds, options):g}%")
            return
        model = rows.train(options)
    write_output(model_file, model_text(model))
    if not quiet:
        print(f"Total nSV = {model.machine.counts.sum()}")


@predict_app.command()
def predict(
    test_file: Annotated[Path, Argument(help="Rows in LIBSVM's format, plain or gzipped.")],
    model_file: Annotated[Path, Argument(help="A C-SVC model from spsvm-train or svm-train.")],
    output_file: Annotated[Path, Argument(help="Gets one line for each row.")],
    probability: Annotated[int, Option("-b", metavar="0|1", min=0, max=1, help="Give probabilities too.")] = 0,
    quiet: Quiet = False,
    max_memory: Memory = None,
) -> None:
    """Predict with a LIBSVM C-SVC model."""
    _check_positive("--max-memory", max_memory)
    check_output(output_file, inputs=[test_file, model_file])
    from svmgen.model.data.libsvm import index_range, warn_of_shifted_indices
    from svmgen.model.spsvm.backend import DEFAULT_BYTES
    from svmgen.model.spsvm.libsvm_files import read_data, read_model
    from svmgen.model.spsvm.options import MEGABYTE

    machine, labels = read_model(model_file)
    if probability and machine.sigmoids is None:
        raise InputError(f"{model_file} has no probabilities: train it with -b 1.")
    data, memory = read_data(test_file), max_memory * MEGABYTE if max_memory else DEFAULT_BYTES
    if machine.vectors.nnz:
        warn_of_shifted_indices(str(test_file), len(data.labels), index_range(data.x), index_range(machine.vectors))
    if probability:
        shares = machine.probabilities(data.x, memory)
        found = [labels[best] for best in shares.argmax(axis=1)]
        lines = [" ".join(map(str, ["labels", *labels]))]
        lines += [" ".join([str(label), *map("{:g}".format, row)]) for label, row in zip(found, shares, strict=True)]
    else:
        found = [labels[best] for best in machine.predict(data.x, memory)]
        lines = list(map(str, found))
    write_output(output_file, "\n".join(lines) + "\n")
    if not quiet:
        right = int((data.labels == found).sum())
        print(f"Accuracy = {right / len(found) * 100:g}% ({right}/{len(found)}) (classification)")


def _check_positive(flag: str, value: float | None) -> None:
    if value is not None and not 0 < value < math.inf:
        raise InputError(f"{flag} must be a finite number above 0, not {value:g}.")


def _class_weight(text: str) -> tuple[int, float]:
    label, _, weight = text.partition("=")
    try:
        if 0 <= float(weight) < math.inf:
            return int(label), float(weight)
    except ValueError:
        pass
    raise InputError(f"-w takes a whole label and a weight of 0 or more, as in -w1 5, not -w{label} {weight}.")


def _with_weights_joined(arguments: Sequence[str]) -> list[str]:
    """-w1 5 as -w1=5, since the parser knows no flag that holds a label."""
    words = iter(arguments)
    return [f"{word}={next(words, '')}" if re.fullmatch(r"-w[^=]*", word) else word for word in words]


@contextmanager
def _warnings_logged() -> Iterator[None]:
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        try:
            yield
        finally:
            for message in dict.fromkeys(str(each.message) for each in caught or ()):
                log.warning(message)


def train_main(arguments: Sequence[str]) -> int:
    return run(train_app, "spsvm-train", _with_weights_joined(arguments))


def predict_main(arguments: Sequence[str]) -> int:
    return run(predict_app, "spsvm-predict", arguments)
