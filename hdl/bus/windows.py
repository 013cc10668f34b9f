"""The windows in the address space: onto the weights and centres, and onto the scores."""

from amaranth.hdl import Cat, Mux, Value

from svmgen.spec import Design
from svmgen.spec.registers import WORD_BITS, WeightWindow, weight_window

from ..build.logic import below, count_bits, pieces, resized, select
from ..build.scope import NOTHING, Scope
from .access import RegisterAccess


def serve_scores(scope: Scope, design: Design, window: WeightWindow, access: RegisterAccess) -> tuple[Value, Value]:
    """Whether the access reads a score of a result that is ready, and if so that word of it, or else zero."""
    address, word_bits, top = access.address, count_bits(window.class_stride // 4), count_bits(window.base // 4)
    row, inside = address[word_bits:top], scope.equals("at_scores", address[top:], 1)
    is_score = scope.wire("is_score", inside & below(row, design.classifiers) & scope["ready"] & ~access.write)
    score = select(scope, "chosen_score", row, pieces(scope["score"], design.score_bits))
    shown = scope.wire("shown_score", score & is_score.replicate(len(score)))
    words = pieces(resized(shown, 8 * window.class_stride, signed=True), WORD_BITS)
    return is_score, select(scope, "score_word", address, words)


def serve_weights(scope: Scope, design: Design, access: RegisterAccess, restoring: Value) -> tuple[Value, Value, Value]:
    """Whether the address names a weight, whether the core gets a request now, and the word that it gives."""
    address, data, wide = access.address, access.data, int(weight_window(design).stride > 4)
    window = address[:-1] if design.centre_map else address
    half, index, row = window[:wide], window[wide : wide + design.index_bits], window[wide + design.index_bits : -1]
    exists, completes = window[-1] & below(index, design.learner_dim + 1) & below(row, design.classifiers), half
    if centres := design.centre_map:  # a coordinate passes as a weight does, and always in one word
        upper, feature, number = address[-1], window[: centres.feature_bits], window[centres.feature_bits :]
        exists = Mux(upper, below(number, design.learner_dim) & below(feature, design.dim), exists)
        index = Cat(Mux(upper, *(resized(each, centres.index_bits - 1) for each in (window, index))), upper)
        half, completes = (half & ~upper, half | upper) if wide else (half, half)
    is_weight = scope.wire("is_weight", exists)
    scope.drive("weight_index", index)
    scope.drive("weight_class", row[: len(scope["weight_class"])])

    acting = scope.wire("at_weight", access.acting & is_weight)
    asking, value = acting, data
    if wide:
        asking = scope.wire("asking", acting & (completes | ~access.write))
        low_word = scope.register("low_word", data, acting & ~asking)
        value = Cat(scope.wire("first_word", Mux(address[-1], data, low_word)) if centres else low_word, data)
    if len(restoring):
        asking = scope.wire("requesting", asking | restoring)
    scope.drive("weight_value", value[: len(scope["weight_value"])])
    scope.ignore(data)
    valid, held_back = scope["weight_valid"], scope.ports.get("sample_queued", NOTHING)
    pending = scope.signal("weight_pending") if len(held_back) else valid
    if len(held_back):  # a request may not overtake a sample that was written before it
        scope.assign(valid, pending & ~held_back)
    taken = valid & scope["weight_ready"] if len(held_back) else scope["weight_ready"]
    scope.flip_flop(pending, asking | pending & ~taken)
    words = pieces(resized(scope["read_value"], WORD_BITS << wide, signed=True), WORD_BITS)
    return is_weight, asking, select(scope, "weight_word", half, words)
