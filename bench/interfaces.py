"""The processor time of every command and public call, on a small and a large input.

python bench/interfaces.py [NAME...]   Only these commands or calls.
python bench/interfaces.py --release   The slowest commands, beside those of the latest release.

The data files are in the folder that SVMGEN_DATA names, and the process in that of SVMGEN_TECH.
"""

import functools
import logging
import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from amaranth.back import rtlil
from manual import publish, table
from release import unpack_release
from sklearn.linear_model import SGDClassifier
from sklearn.svm import SVC

from svmgen import energy, flow, hdl
from svmgen.model import bounds, golden
from svmgen.model.data import load_data, load_recordings
from svmgen.model.kernel import CompactSVC
from svmgen.model.spsvm import SPSVC
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design
from svmgen.util import tools

CALLS_HEADER = ("Call", "Peer", "Small (ms)", "Over the peer's", "Large (ms)", "Over the peer's")
COMMANDS_HEADER = ("Command", "Small (s)", "Over `import numpy`", "Large (s)", "Over the small one")
# Each runs in a folder for its size, after those before it. {data} has many classes if it is large, and {pair} two.
COMMANDS = {
    "generate": "svmgen generate --dim {dim} --bx 5 --bf 6 --bw 10 -o core",
    "verify": "svmgen verify core",
    "prove": "svmgen prove core",
    "upgrade": "svmgen upgrade earlier",  # which the latest release wrote
    "energy": "svmgen energy core",
    "energy --activity": "svmgen energy core --activity",
    "energy --liberty": "svmgen energy mapped --liberty {tech}/gscl45nm.lib",
    "bounds": "svmgen bounds {data}",
    "design": "svmgen design {data} -o designed",
    "adapt": "svmgen adapt designed {recording}",
    "compare": "svmgen compare {data} -o compared",
    "explore": "svmgen explore {explored} -o explored",
    "export": "svmgen export small --to tiny-tapeout -o exported",
    "paper": "svmgen paper {pair} -o paper",
    "characterize": "svmgen characterize {tech}/nom/NMOS_VTG.inc {tech}/nom/PMOS_VTG.inc {voltages} -o process.toml",
    "characterize --liberty": "svmgen characterize --liberty {tech}/gscl45nm.lib -o library.toml",
    "spsvm-train": "spsvm-train -q {sparse} spsvm.model",
    "spsvm-predict": "spsvm-predict -q {sparse} spsvm.model predictions",
}
SIZES = {
    "small": {"dim": 30, "data": "heart_scale", "pair": "heart_scale", "sparse": "heart_scale"},
    "large": {"dim": 784, "data": "pendigits.tra.gz", "pair": "spambase.csv", "sparse": "cod-rna_zscored.gz"},
}
# A command is this call and a few lines more.
TIMED_AS_COMMANDS = {
    *("generate_core", "verify", "prove", "measure_activity", "map_to_library", "write_energy", "design_core"),
    *("adapt_core", "compare_models", "explore_designs", "reproduce_paper", "characterize"),
    *("characterize_library", "export_core"),
}
ROWS = {"small": 1, "large": 200_000}
# By name: our call, and any peer's name and call. Each takes the `inputs` of one size.
CALLS = {
    "TrainedModel.predict, array": (lambda i: i.model.predict(i.x), "`SGDClassifier`", lambda i: i.sgd.predict(i.x)),
    "TrainedModel.predict, CSV": (
        lambda i: i.model.predict(i.csv),
        "pandas and `SGDClassifier`",
        lambda i: i.sgd.predict(pd.read_csv(i.csv).to_numpy()),
    ),
    "TrainedModel.predict, frame": (
        lambda i: i.model.predict(i.frame),
        "`SGDClassifier`",
        lambda i: i.sgd.predict(i.x),
    ),
    "TrainedModel.quantise": (lambda i: i.model.quantise(i.x),),
    "TrainedModel.load": (lambda i: TrainedModel.load(i.folder),),
    "OnlineModel.partial_fit": (
        lambda i: i.online.partial_fit(i.x, i.labels),
        "`SGDClassifier`",
        lambda i: i.sgd.partial_fit(i.x, i.labels),
    ),
    "OnlineModel.predict": (lambda i: i.online.predict(i.x), "`SGDClassifier`", lambda i: i.sgd.predict(i.x)),
    "load_data": (lambda i: load_data(i.labelled_csv), "pandas", lambda i: pd.read_csv(i.labelled_csv)),
    "load_recordings": (
        lambda i: load_recordings(i.log, window=64).windows(64),
        "pandas",
        lambda i: pd.read_csv(i.log),
    ),
    "FixedPointSVM.fit": (
        lambda i: golden.FixedPointSVM(i.model.design).fit(i.quantised, i.y),
        "`SGDClassifier`",
        lambda i: i.sgd.partial_fit(i.x, i.labels),
    ),
    "FloatSVM.fit": (
        lambda i: golden.FloatSVM(30).fit(i.scaled, i.y),
        "`SGDClassifier`",
        lambda i: i.sgd.partial_fit(i.x, i.labels),
    ),
    "SPSVC.fit": (lambda i: SPSVC().fit(*i.training), "`SVC`", lambda i: SVC().fit(*i.training)),
    "SPSVC.predict": (lambda i: i.spsvc.predict(i.tenth), "`SVC`", lambda i: i.svc.predict(i.tenth)),
    "CompactSVC.fit": (lambda i: CompactSVC().fit(*i.training),),
    "choose_design": (lambda i: flow.choose_design(i.training),),
    "tabulate_bounds": (lambda i: flow.tabulate_bounds(i.choice),),
    "MismatchBound": (lambda i: bounds.MismatchBound(i.model.weights, i.scaled).cheapest(0.01),),
    "certified_rows": (lambda i: bounds.certified_rows(i.model.design, i.model.weights, i.scaled, i.y),),
    "geometric_bound, least_bx": (lambda i: bounds.least_bx(i.model.weights, i.scaled, 8, 3),),
    "quantise_features": (lambda i: golden.quantise_features(i.model.design, i.scaled),),
    "sample_order": (lambda i: golden.sample_order(len(i.x), 10 * len(i.x)),),
    "to_verilog, generate": (lambda i: hdl.generate(i.new_design(), i.folder / "new"),),
    "SvmCore": (lambda i: rtlil.convert(hdl.SvmCore(Design(dim=i.dim // 26, bx=5, bf=6, bw=10))),),
    "count_netlist, estimate_energy": (lambda i: energy.estimate_energy(i.core),),
}
# These are a formula of a few numbers, whatever the input.
FORMULAS = {
    "confidence_interval",
    "error_bound",
    "monotone_error_bound",
    "least_bw",
    "quantise_weights",
    "real_weights",
}


def command_seconds(command: str, folder: Path, **settings: str) -> float:
    """The processor time of the command and of all that it starts."""
    folder.mkdir(exist_ok=True)
    before, environment = resource.getrusage(resource.RUSAGE_CHILDREN), {"PATH": tools.search_path(), **settings}
    done = subprocess.run(
        shlex.split(command), cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"`{command}` failed: {done.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def command_line(name: str, size: str) -> str:
    words = {
        key: value if key == "dim" else shlex.quote(f"{os.environ['SVMGEN_DATA']}/{value}")
        for key, value in SIZES[size].items()
    }
    words |= {"tech": shlex.quote(os.environ["SVMGEN_TECH"]), "recording": words["data"]}
    words |= {
        "explored": words["data"] * (size == "large"),
        "voltages": "--vdd 0.25 --vdd 0.35 --vdd 0.6 --vdd 1" * (size == "small"),
    }
    return COMMANDS[name].format(**words)


def warm_caches(folder: Path, **settings: str) -> None:
    """Fill the caches from other inputs, so that each timed command compiles only its own core."""
    generate = "svmgen generate --dim 5 --bx 3 --bf 3 --bw 7 -o core"
    for command in generate, "svmgen verify core", "svmgen explore --candidates 100 --samples 3000 -o explored":
        command_seconds(command, folder, **settings)


def caches_in(folder: Path) -> dict[str, str]:
    return {name: str(folder / name) for name in ("CCACHE_DIR", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}


def time_commands(names: list[str], scratch: Path) -> list[list[str]]:
    settings, rows = caches_in(scratch), []
    warm_caches(scratch / "warm", **settings)
    for name in "spsvm-train", "spsvm-predict":
        command_seconds(command_line(name, "large"), scratch / "warm", **settings)
        command_seconds(command_line(name, "small"), scratch / "warm", **settings)
    for size, dim in zip(SIZES, (10, 60), strict=True):  # mapping the large core would take many minutes and gigabytes
        command_seconds(f"svmgen generate --dim {dim} --bx 5 --bf 6 --bw 10 -o mapped", scratch / size, **settings)
        command_seconds(f"svmgen generate --dim {dim // 2} --bx 5 --bf 6 --bw 10 -o small", scratch / size, **settings)
    if "upgrade" in names:
        release = unpack_release(scratch)
        for size in SIZES:
            command_seconds(command_line("generate", size).replace("-o core", "-o earlier"), scratch / size, **release)
    start = min(command_seconds(f"{shlex.quote(sys.executable)} -c 'import numpy'", scratch) for _ in range(5))
    for name in names:
        small, large = (command_seconds(command_line(name, size), scratch / size, **settings) for size in SIZES)
        rows.append([f"`{name}`", f"{small:.3g}", f"{small / start:.1f}", f"{large:.3g}", f"{large / small:.1f}"])
        print(*rows[-1], file=sys.stderr)
    return rows


def inputs(size: str, scratch: Path) -> SimpleNamespace:
    """Noisy copies of the built-in rows, with a core that was designed for those."""
    data, rng, folder = load_data(), np.random.default_rng(0), scratch / "model"
    choice = flow.choose_design(data)
    if not folder.exists():
        flow.generate_core(choice.design, folder, choice.model)
    drawn = rng.integers(len(data.y), size=max(ROWS[size], 400))
    x, y = data.x[drawn] * rng.normal(1, 0.15, (len(drawn), data.dim)), data.y[drawn]
    frame, labels = pd.DataFrame(x, columns=[each.name for each in data.columns]), np.array(data.classes)[y]
    i = SimpleNamespace(model=choice.model, online=choice.model.online(), folder=folder, dim=SIZES[size]["dim"])
    i.csv, i.labelled_csv, i.sgd = (
        scratch / "rows.csv",
        scratch / "labelled.csv",
        SGDClassifier().fit(x[:400], labels[:400]),
    )
    frame[: ROWS[size] // 4 or 1].to_csv(i.csv, index=False, float_format="%.5g")
    frame.assign(label=labels)[:50_000].to_csv(i.labelled_csv, index=False, float_format="%.5g")
    log, i.log = pd.DataFrame(rng.integers(-2000, 2000, (4 * len(x), 3)), columns=list("xyz")), scratch / "log.csv"
    log.assign(label=np.arange(len(log)) // 320 % 2).to_csv(i.log, index=False)
    i.training = choice.model.scaler.transform(x[:20_000]), y[:20_000]
    i.x, i.frame, i.labels, i.y = (each[: ROWS[size]] for each in (x, frame, labels, y))
    i.scaled = choice.model.scaler.transform(i.x)
    i.quantised, i.tenth = golden.quantise_features(choice.design, i.scaled), i.scaled[-20_000:]
    i.spsvc, i.svc, i.choice = SPSVC().fit(*i.training), SVC().fit(*i.training), flow.choose_design(i.training)
    names = (f"core{size}{number}" for number in range(1000))  # under a new name, no block has been written before
    i.new_design = lambda: Design(dim=i.dim, bx=5, bf=6, bw=10, name=next(names))
    i.core = hdl.generate(i.new_design(), scratch / size)
    return i


def call_seconds(call) -> float:
    """The least of several, after one that loads what it needs."""
    call()
    times, end = [], time.monotonic() + 0.5
    while not times or (time.monotonic() < end and len(times) < 200):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def time_calls(names: list[str], scratch: Path) -> list[list[str]]:
    rows = {name: [f"`{name}`", CALLS[name][1] if CALLS[name][1:] else ""] for name in names}
    for size in ROWS:
        given = inputs(size, scratch)
        for name in names:
            ours, *peer = (call_seconds(functools.partial(each, given)) for each in CALLS[name][::2])
            rows[name] += [f"{1000 * ours:,.{2 * (ours < 0.01)}f}", f"{ours / peer[0]:.2f}" if peer else ""]
    return list(rows.values())


def beside_release(scratch: Path) -> str:
    (released := scratch / "release").mkdir()
    times: dict[str, list[float]] = {}
    for side, code in ("ours", {}), ("theirs", unpack_release(released)):
        subprocess.run([sys.executable, "-m", "compileall", "-q", released], check=True)
        (home := scratch / side).mkdir()
        run = functools.partial(command_seconds, **code, **caches_in(home))
        cold = run(command_line("explore", "small"), home / "cold")
        times.setdefault("explore, built-in data, empty caches", []).append(cold)
        shutil.rmtree(home / "CCACHE_DIR", ignore_errors=True)
        warm_caches(home / "warm", **code, **caches_in(home))
        times.setdefault("explore, built-in data", []).append(run(command_line("explore", "small"), home / "small"))
        for name in "generate", "verify", "energy --activity":
            times.setdefault(f"{name}, D = 784", []).append(run(command_line(name, "large"), home / "large"))
    rows = [[name, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"] for name, (ours, theirs) in times.items()]
    return table(("Command", "Seconds", "The release's", "Ratio"), rows)


def main() -> None:
    logging.disable(logging.WARNING)
    wanted = sys.argv[1:] or [*COMMANDS, *CALLS]
    with tempfile.TemporaryDirectory(prefix="svmgen-") as name:
        if wanted == ["--release"]:
            return print(beside_release(Path(name)))
        if unknown := set(wanted) - {*COMMANDS, *CALLS}:
            raise SystemExit(f"There is no benchmark of {', '.join(unknown)}.")
        whole = not sys.argv[1:]
        if names := [each for each in CALLS if each in wanted]:
            rows = time_calls(names, Path(name))
            publish("calls", "make bench NAME=interfaces", table(CALLS_HEADER, rows, 2), complete=whole)
        if names := [each for each in COMMANDS if each in wanted]:
            rows = time_commands(names, Path(name))
            publish("commands", "make bench NAME=interfaces", table(COMMANDS_HEADER, rows), complete=whole)
    return None


if __name__ == "__main__":
    main()
