"""The Tiny Tapeout project: its manifest, its own test from source and from gates, and the demo board's host."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from cell_models import models

from svmgen.energy.library.liberty import read_cells
from svmgen.flow import export_core, generate_core
from svmgen.flow.activity.samples import SAMPLES_FILE, random_samples, samples_json
from svmgen.flow.export.script import made_up_samples
from svmgen.flow.export.tiny_tapeout import TILES, room_um2
from svmgen.model.golden.front_end import learner_features
from svmgen.spec import Design, InputError, TargetError, WindowFeature, WindowFrontEnd
from svmgen.spec.folder import MANIFEST
from svmgen.util import tools

# The demo board's library, as far as the host uses it, with a simulator in place of the chip.
DEMO_BOARD = """
class Pins:
    value = 0

class Output:
    def __init__(self, place):
        self.place = place

    @property
    def value(self):
        return int(board.step(0)[self.place], 16)

class DemoBoard:
    def __init__(self):
        self.ui_in, self.uio_in, self.uio_oe_pico = Pins(), Pins(), Pins()
        self.uo_out, self.uio_out = Output(0), Output(1)
        self.shuttle, self.rst_n = self, 1
        self.given, self.shown = open("given", "w"), open("shown")

    def get(*arguments):
        return board

    def has(self, name):
        return name == "%s"

    def step(self, pulse):
        driven = self.uio_in.value & self.uio_oe_pico.value
        self.given.write("%%x %%x %%x %%x\\n" %% (pulse, self.rst_n, self.ui_in.value, driven))
        return self.shown.readline().split()

    def clock_project_once(self):
        self.step(1)

    def reset_project(self, active):
        self.rst_n = int(not active)

    enable = clock_project_stop = lambda self: None

board = DemoBoard()
"""
PLAYER = """
module player;
  integer given, shown, pulse;
  initial begin
    given = $fopen("given", "r");
    shown = $fopen("shown", "w");
    tb.clk = 0;
    while ($fscanf(given, "%h %h %h %h", pulse, tb.rst_n, tb.ui_in, tb.uio_in) == 4) begin
      #1 tb.clk = pulse;
      #1 tb.clk = 0;
      #1 $fdisplay(shown, "%h %h", tb.uo_out, tb.uio_out & tb.uio_oe);
      $fflush(shown);
    end
  end
endmodule
"""


@pytest.fixture(scope="module")
def exported(designed, tmp_path_factory):
    return export_core(designed, "tiny-tapeout", tmp_path_factory.mktemp("out") / "my chip")


@pytest.fixture
def project(exported, tmp_path):
    return shutil.copytree(exported.directory, tmp_path / "my project")


def own_test_passes(project, *variables):
    tools.run(["make", "clean", *variables], project / "test")
    output = tools.run(["make", *variables], project / "test")[1]
    assert "TESTS=1" in output, output
    return "PASS=1" in output


def test_the_manifest_names_every_pin_and_source_and_the_least_tiles(exported):
    path = exported.directory
    info = yaml.safe_load((path / "info.yaml").read_text())
    own = info["project"]
    assert (info["yaml_version"], type(own["clock_hz"]), own["top_module"][:6]) == (6, int, "tt_um_")
    assert all(own[key] for key in ("title", "author", "description", "language"))
    assert set(info["pinout"]) == {f"{port}[{bit}]" for port in ("ui", "uo", "uio") for bit in range(8)}
    assert sorted(own["source_files"]) == sorted(each.name for each in (path / "src").glob("*.v"))
    assert own["tiles"] == next(each for each in TILES if exported.figures["area_um2"] < room_um2(each))
    assert "| 2 | walk&#124;slow |" in (path / "docs/info.md").read_text()
    assert {"fa", "sdlclkp"} <= set(
        re.findall(r"sky130_fd_sc_hd__([a-z]+)_", (path / "src/sky130_cells.v").read_text())
    )


def test_its_test_passes_from_source_and_from_gates_and_fails_with_a_wrong_adder(project, exported, icarus, program):
    program("yosys")
    library, top = project / "exported-core/svm_sgd_cells.lib", exported.figures["top_module"]
    script = "read_liberty -lib cells.lib; read_verilog project.v core.v sky130_cells.v; "
    script += f"synth -flatten -top {top}; dfflibmap -liberty cells.lib; abc -liberty cells.lib; opt_clean -purge; "
    shutil.copy(library, project / "src/cells.lib")
    assert tools.run(["yosys", "-q", "-p", script + "write_verilog -noattr gates.v"], project / "src")[0] == 0
    powered = re.sub(
        r"\((.*?)\);",
        r"(VPWR, VGND, \1); input VPWR, VGND;",
        (project / "src/gates.v").read_text().partition("\n")[2],
        count=1,
        flags=re.S,
    )
    (project / "test/gate_level_netlist.v").write_text(powered)
    (kit := project / "test/sky130A/libs.ref/sky130_fd_sc_hd/verilog").mkdir(parents=True)
    (kit / "primitives.v").write_text("")
    (kit / "sky130_fd_sc_hd.v").write_text(models(read_cells([library])))
    assert own_test_passes(project)
    assert own_test_passes(project, "GATES=yes", "PDK_ROOT=.")
    cells = project / "test/plain_cells.v"
    cells.write_text(re.sub(r"assign cout = .*;", "assign cout = a & b;", cells.read_text()))
    assert not own_test_passes(project)


def test_the_host_runs_in_micropython_with_data_that_was_saved_for_it(project, exported, tables, icarus):
    micropython = os.environ.get("SVMGEN_MICROPYTHON") or pytest.skip("SVMGEN_MICROPYTHON names no MicroPython")
    subprocess.run([sys.executable, project / "host.py", "--save", tables / "later.csv"], check=True)
    (project / "ttboard").mkdir()
    (project / "ttboard/demoboard.py").write_text(DEMO_BOARD % exported.figures["top_module"])
    (project / "ttboard/mode.py").write_text("class RPMode:\n    ASIC_RP_CONTROL = 1\n")
    (project / "player.v").write_text(PLAYER)
    for name in ("given", "shown"):
        os.mkfifo(project / name)
    sources = ["test/tb.v", "player.v", "src/project.v", "src/core.v", "test/plain_cells.v"]
    assert tools.run(["iverilog", "-o", "chip.vvp", *sources], project)[0] == 0
    with subprocess.Popen([tools.find("vvp"), "chip.vvp"], cwd=project) as chip:
        status, printed = tools.run([micropython, "host.py"], project, seconds=100)
        chip.kill()
    assert (status, printed.splitlines()[-1]) == (0, "PASSED, with 0 mismatches in 150 samples.")
    assert "of 150 samples from" in printed


def test_the_project_holds_no_row_of_the_data(designed, tmp_path):
    folder = shutil.copytree(designed, tmp_path / "core")
    (folder / SAMPLES_FILE).write_text(samples_json(designed.design, random_samples(designed.design, 7, 50)))
    own, public = (
        export_core(each, "tiny-tapeout", tmp_path / name) for name, each in (("a", folder), ("b", designed))
    )
    texts = ({each.name: each.read_bytes() for each in one.directory.rglob("[!.]*.*")} for one in (own, public))
    assert next(texts) == next(texts)


def test_saved_rows_stay_out_of_git_and_outlive_another_export(project, designed, tables):
    subprocess.run([sys.executable, project / "host.py", "--save", tables / "later.csv"], check=True)
    saved = (project / "private/script.txt").read_text()
    export_core(designed, "tiny-tapeout", project)
    assert [each.read_text() for each in (project / "private").glob("script*")] == [saved]
    assert not (project / "private/script.txt").exists()
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    listed = subprocess.check_output(["git", "status", "--porcelain", "-uall"], cwd=project, text=True)
    assert "script.txt" in listed
    assert "private" not in listed


def test_an_export_is_neither_a_design_nor_the_place_for_another_target(project, designed, tmp_path):
    with pytest.raises(InputError, match="holds an export for Tiny Tapeout: give another -o"):
        export_core(designed, "icebreaker", project)
    with pytest.raises(InputError, match=r"is an export: give a design folder, such as .*exported-core"):
        export_core(project, "icebreaker", tmp_path / "out")


def test_made_up_samples_keep_the_features_of_a_window_in_range():
    features = [WindowFeature("sum", 0, offset=9000, shift=4), WindowFeature("maximum", 0, offset=700, shift=2)]
    design = Design(
        dim=1,
        bx=16,
        bf=4,
        bw=8,
        window=WindowFrontEnd(samples=16, channels=1, sample_bits=16, output_bits=6, features=features),
    )
    values = learner_features(design, made_up_samples(design, 100).x.reshape(-1, 1))
    assert min(len(set(column)) for column in values.T.tolist()) > 5


def test_a_core_that_no_tiles_hold_is_refused(tmp_path):
    folder = generate_core(Design(dim=600, bx=2, bf=2, bw=16, gamma=0.5, lanes=1), tmp_path / "core")
    with pytest.raises(TargetError, match=r"8x2 tiles hold [\d,]+: design it again with fewer features"):
        export_core(folder, "tiny-tapeout", tmp_path / "out")


@pytest.mark.slow
@pytest.mark.parametrize("release", sorted((Path(__file__).parents[2] / "stored/releases").glob("*.zip")), ids=str)
def test_each_folder_of_a_release_can_be_exported(release, tmp_path, icarus):
    zipfile.ZipFile(release).extractall(tmp_path / "stored")
    folders = [each.parent for each in (tmp_path / "stored").rglob(MANIFEST)]
    assert folders
    for number, folder in enumerate(folders):
        assert own_test_passes(export_core(folder, "tiny-tapeout", tmp_path / str(number)).directory)
