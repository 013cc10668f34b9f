"""The parallel core's timing around the golden model: what each output must be after each edge."""

from svmgen.spec import Design

from .reference import Reference, Result
from .stimulus import Cycle

Expected = dict[str, int | list[int] | None]  # None is any value but X


def result_outputs(result: Result | None) -> Expected:
    return {
        "out_valid": result is not None,
        "score": result.scores if result else None,
        "y_hat": result.y_hat if result else None,
    }


class Scoreboard:
    def __init__(self, design: Design) -> None:
        self._reference = Reference(design)
        self.hits = self._reference.hits
        self._latched: Cycle | None = None
        self.result: Result | None = None
        self._saturated = False

    def expected(self) -> Expected:
        state: Expected = {"weights": self._reference.weights.ravel().tolist(), "saturated": self._saturated}
        return result_outputs(self.result) | state

    def edge(self, cycle: Cycle) -> None:
        latched, reference = self._latched, self._reference
        self._latched = cycle if cycle.in_valid and not cycle.rst else None
        self.result = None
        if cycle.rst:
            self.hits["reset_in_flight"] += latched is not None and cycle.in_valid and cycle.load
            reference.reset()
            self._saturated = False
            return
        if latched is not None and latched.x is not None:
            self.result = reference.run(latched.x, latched.y, latched.train)
            self.hits["back_to_back"] += latched.train and cycle.in_valid
            self.hits["gap"] += not cycle.in_valid

        if cycle.load:
            place = cycle.load_class, cycle.load_index
            if reference.exists(*place):
                self.hits["load_with_sample"] += cycle.in_valid
                if latched is not None and latched.train and self.result is not None:
                    self.hits["load_meets_update"] += reference.read(*place) != cycle.load_value
                    hides = bool(self.result.overflow[place]) and not self._saturated
                    self.result.overflow[place] = 0
                    self.hits["load_hides_saturation"] += hides and not self.result.overflow.any()
            reference.write(*place, cycle.load_value)

        if self.result is not None and self.result.overflow.any():
            self._saturated = True
            reference.cover_clamps(self.result.overflow)
