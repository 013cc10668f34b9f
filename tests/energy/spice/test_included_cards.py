"""Cards that include others and set a scale, laid out as SKY130's are."""

import re

import pytest

from svmgen.energy import Process, characterize
from svmgen.energy.netlist.cells import CELLS, INV
from svmgen.energy.spice import statements
from svmgen.energy.spice.measure import at_rest, measure_cell
from svmgen.energy.technology import cell_tables
from svmgen.spec import InputError

PAIR = ".model n nmos level=54\n.model p pmos level=54\n"
SIZES = ("l", "w", "ad", "as", "pd", "ps")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(files))


def binned(name, card):
    """A subcircuit with its own bins. The one for wide devices has another threshold, and must not be taken."""
    kind, parameters = re.search(r"^\.model\s+\w+\s+(\w+)(.*)", card.read_text(), re.S | re.M).groups()
    # Like SKY130's mismatch terms, this is right only if the sizes come in microns.
    right = re.sub(r"vth0\s*=\s*(\S+)", r"vth0 = {\1 * l / drawn_length}", parameters)
    wrong = re.sub(r"vth0\s*=\s*(\S+)", "vth0 = 0", parameters)
    return (
        f".subckt  {name} d g s b\n+ \n.param  {' '.join(f'{each} = 1' for each in SIZES)}\n"
        f"m{name} d g s b {name}__model {' '.join(f'{each} = {{{each}}}' for each in SIZES)}\n"
        f".model {name}__model.0 {kind}\n* A bin\n+ lmin = 4e-8 lmax = 1e-4 wmin = 1e-6 wmax = 1e-4 {wrong}\n"
        f".model {name}__model.1 {kind}\n* A bin\n+ lmin = 4e-8 lmax = 1e-4 wmin = 8e-8 wmax = 1e-6 {right}\n"
        f".ends {name}\n"
    )


@pytest.fixture
def kit(cards, tmp_path):
    files = {
        "models/kit.lib.spice": '.lib ss\n.inc absent\n.endl ss\n.lib tt\n.include "corners/tt.spice"\n.endl tt\n',
        "models/corners/tt.spice": '.include "../../my cells/n.spice"\n.inc ../../my cells/p.spice\n.inc ../all\n',
        "models/all": ".option scale=1.0u\n.param\n+ other = 1\n+ drawn_length = 0.05\n",
        "my cells/n.spice": binned("kit__nfet_01v8", cards[0]),
        "my cells/p.spice": binned("kit__pfet_01v8", cards[1]),
    }
    return write(tmp_path / "my kit", files)


def test_scaled_subcircuits_with_bins_give_what_the_plain_cards_give(kit, cards):
    plain, scaled = Process(cards=cards), Process(cards=kit, section="tt")
    assert (scaled.nmos, scaled.pmos) == ("kit__nfet_01v8", "kit__pfet_01v8")
    assert at_rest(scaled, 0.3)[0] == pytest.approx(at_rest(plain, 0.3)[0], rel=1e-4, abs=0)
    measured = [measure_cell(each, CELLS[INV], 0.3, 3e-8, 0).values for each in (scaled, plain)]
    assert measured[0] == pytest.approx(measured[1], rel=1e-3, abs=0)


@pytest.mark.slow
def test_scaled_and_plain_cards_give_the_same_technology(kit, cards, tmp_path):
    scaled = characterize(Process(cards=kit, section="tt"), tmp_path / "scaled.toml", [0.25, 0.3])
    plain = characterize(Process(cards=cards), tmp_path / "plain.toml", [0.25, 0.3])
    assert (scaled.made["scale"], plain.made["scale"]) == (1e-6, 1)
    for key in ("alpha", "beta", "c_fa_f", "s_v_per_decade", "i_on_a"):
        assert getattr(scaled, key) == pytest.approx(getattr(plain, key), rel=0.005, abs=0)
    for key, values in cell_tables(plain).tables.items():
        floor = 1e-19 if key[1].startswith("toggle_j") else 0  # against about 1e-16 J for a cell
        assert cell_tables(scaled).tables[key] == pytest.approx(values, rel=0.01, abs=floor), key


def test_a_plain_model_is_scaled_too(cards, tmp_path):
    scale = write(tmp_path, {"scale.inc": ".options gmin=1e-15 scale=1n\n"})
    assert at_rest(Process(cards=[*cards, scale]), 0.3)[0] == pytest.approx(
        at_rest(Process(cards=cards), 0.3)[0], rel=1e-4, abs=0
    )


def test_sizes_outside_the_bins_and_an_included_file_as_output_are_refused(kit, tmp_path, refused):
    command = "characterize", kit, "--section", "tt", "-o"
    assert "no bin of the model kit__nfet_01v8__model" in refused(*command, tmp_path / "out", "--nmos-width", "50n")
    assert "is an input" in refused(*command, kit.parent / "all")


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        (".option scale=1.0u", 1e-6),
        (".OPTIONS parser SCALE = 1E-6 gmin=1e-14", 1e-6),
        (".opt gmin=1e-14\n* a comment\n+ scale=1um $ microns", 1e-6),
        (".param unit=1u shrink=unit\n.option scale='shrink'", 1e-6),
        (".subckt unused a b\n.option scale=1n\n.ends", 1e-9),
        (".option scale=1u\n.option scale=1e-6", 1e-6),
        (".control\nset scale=1u\n.endc", 1e-6),
        ("*.option scale=1u\n.option scalm=1u ; scale=1u\n.param scale=1u", 1),
    ],
)
def test_the_scale_is_found_wherever_it_is_set(tmp_path, text, scale):
    process = Process(cards=write(tmp_path, {"top": f"{PAIR}.include deep", "deep": text}), length_m=1e-6)
    sizes = dict(word.split("=") for word in process.transistor(0, True, "dgsb").split() if "=" in word)
    assert float(sizes["l"]) * scale * 1e6 == pytest.approx(1)
    assert float(sizes["ad"]) * scale**2 * 1e12 == pytest.approx(1.8 * 2)


@pytest.mark.parametrize(
    "files",
    [
        {"top": ".lib tt\n.INC 'a b/one'\n.endl", "a b/one": '.include "two" $ beside one', "a b/two": PAIR, "two": ""},
        {"top": ".lib tt\n.include a\\one ; from Windows\n.endl", "a/one": ".include b/two", "b/two": PAIR},
        {"top": f".lib tt\n.lib 'top' MOS\n.endl tt\n.lib mos\n{PAIR}.endl mos"},
        {"top": f".lib ff\n.option scale=1u\n.model f nmos\n.endl\n.lib TT $ typical\n{PAIR}.endl"},
        {
            "top": '.lib tt\n.lib "a b.l"\n+ typ\n.endl',
            "a b.l": f".lib ss\n.model s nmos\n.endl\n.lib typ\n{PAIR}.endl",
        },
        {"top": ".include corners", "corners": f".lib ss\n.model s nmos\n.endl\n.lib tt\n{PAIR}.endl"},
        {"top": ".lib tt\n.lib whole.lib\n.endl", "whole.lib": PAIR},
        {"top": ".lib tt\n.inc a\n.inc b\n.endl", "a": ".inc both\n.end", "b": ".inc both", "both": PAIR},
    ],
)
def test_includes_and_sections_are_followed(tmp_path, files):
    process = Process(cards=write(tmp_path, files), section="tt")
    assert (process.nmos, process.pmos, process.models.scale) == ("n", "p", 1)


def test_ngspice_gets_only_what_the_two_transistors_need(tmp_path):
    text = ".param base=0.4\n.func twice(x) {2*x}\n.param vt={twice(base)}\n.param spare=1\n.model p pmos\n"
    text += (
        ".model n.1 nmos vth0={vt}\n.model n.2 nmos\n.subckt resistor a b\nr1 a b {spare}\n.ends\n.model junction d\n"
    )
    [copy] = Process(cards=write(tmp_path, {"top": text})).models.copies
    assert re.findall(r"^\.\w+ ([\w.]+)", copy, re.M) == ["base", "twice", "vt", "p", "n.1", "n.2"]


WRAPPED = f"{PAIR}.subckt pfet d g s b\nm0 d g s b p\n.ends\n.subckt three d g s w=1\nm0 d g s s n\n.ends\n"


@pytest.mark.parametrize(
    ("files", "settings", "message"),
    [
        (
            {"top": ".inc a/one", "a/one": "\n.inc ../top"},
            {},
            "one, line 2 includes .*top, which thereby includes itself",
        ),
        ({"top": ".lib a\n.lib top b\n.endl\n.lib b\n.lib top a\n.endl"}, {"section": "a"}, "includes itself"),
        ({"top": "\n"}, {"section": "tt"}, "top is empty"),
        ({"top": "* first\n.include gone"}, {}, "top, line 2 includes 'gone', and there is no file"),
        ({"top": ".lib c tt", "c": ".lib ss\n.endl"}, {}, "section 'tt' of .*c, which has only ss"),
        (
            {"top": PAIR + ".option scale=1u\n.inc c", "c": ".option scale=1"},
            {},
            "line 3 sets .* 1e-06, but .*c, line 1",
        ),
        ({"top": PAIR + ".param a=b b=a\n.option scale=a"}, {}, "scale must be a number"),
        ({"top": PAIR + ".option scale=0"}, {}, "scale must be a number"),
        ({"top": PAIR + ".subckt cut a b"}, {}, "line 3 begins a subcircuit that has no .ends"),
        ({"top": ".inc c", "c": WRAPPED}, {"nmos": "pfet"}, "which is a pmos model"),
        ({"top": ".inc c", "c": WRAPPED}, {"nmos": "three"}, "has 3 pins"),
        ({"top": ".inc c", "c": WRAPPED}, {"nmos": "nch"}, "do not define. Their nmos models: n"),
    ],
)
def test_cards_that_cannot_be_followed_are_refused_with_the_cause(tmp_path, files, settings, message):
    with pytest.raises(InputError, match=message):
        Process(cards=write(tmp_path, files), **settings)


def test_includes_that_multiply_are_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(statements, "MAX_INCLUDES", 100)
    files = {str(level): f".inc {level + 1}\n" * 2 for level in range(40)}
    with pytest.raises(InputError, match="limit of 100 includes"):
        Process(cards=write(tmp_path, files | {"40": ""}))
