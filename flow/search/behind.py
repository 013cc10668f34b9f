"""Lets every strategy treat the learner behind a kernel front end as a linear core on the kernel values."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from svmgen.model.data import Scaler
from svmgen.model.golden.arrays import Floats
from svmgen.model.golden.front_end import real_learner_features
from svmgen.spec import Design
from svmgen.spec.options import NO_BUS

if TYPE_CHECKING:
    from .kernels import FrontEndChoice


@dataclass(frozen=True, eq=False)
class KernelScaler(Scaler):
    """The host's scaler and the core's front end together. `whole` is a design that has that front end."""

    whole: Design
    front: "FrontEndChoice"

    @classmethod
    def of(cls, front: "FrontEndChoice", template: Design) -> "KernelScaler":
        whole = replace(template, bx=front.bx, kernel=front.kernel)
        return cls(front.scaler.scaling, front.scaler.offset, front.scaler.gain, whole, front)

    def transform(self, x: ArrayLike) -> Floats:
        return real_learner_features(self.whole, self.front.scaler.transform(x))

    def learner(self) -> Design:
        """The linear core that stands in for the whole. It is folded if that is, so that the same sizes fit."""
        return self.whole.linear

    def joined(self, learner: Design) -> Design:
        """The whole core around a learner that was chosen."""
        outside = ("dim", "bx", "kernel", "lanes", *NO_BUS)
        return replace(learner, **{name: getattr(self.whole, name) for name in outside})
