"""Plays samples to an exported core, teaches it, and compares each answer with the golden model's. From svmgen.

    python host.py PORT           a board on a serial port, with the samples of script.txt
    python host.py PORT DATA      the same, with your own labelled file or recordings
    python host.py --save DATA    puts those into private/script.txt, which is then played in its place
    mpremote mount . run host.py  a Tiny Tapeout demo board, with script.txt

The last runs in MicroPython, so this file uses only what that has.
"""

import json
import os
import sys
from binascii import unhexlify

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

READ, RESET = 0, 8
VALID, READY = 0x08, 0x80  # among Tiny Tapeout's bidirectional pins, above the command
SECONDS = 3
STEPS_AT_ONCE = 16
MOST_SHOWN = 5


class HostError(Exception):
    """Its message is one sentence for the user."""


class SerialLink:
    """A board that answers each command with one byte."""

    def __init__(self, port: str, about: "dict[str, Any]") -> None:
        try:
            import serial
        except ImportError:
            raise HostError("A serial port needs pyserial: run `pip install pyserial`.") from None
        self.port, self.room = port, about["queue"]
        try:
            self.line = serial.Serial(port, about["baud"], timeout=0.1, write_timeout=SECONDS, exclusive=True)
            self.line.read(2 * self.room)  # answers to a host that stopped
        except (OSError, ValueError) as error:
            reason = str(error).split(": '")[0].split("] ")[-1]
            raise HostError(f"Cannot open {port} ({reason}): plug the board in, and give its serial port.") from None
        self.line.timeout = SECONDS

    def exchange(self, pairs: bytes) -> bytes:
        answers = b""
        for start in range(0, len(pairs), 2 * self.room):
            part, frames = pairs[start : start + 2 * self.room], bytearray()
            for at in range(0, len(part), 2):
                frames += bytes([0x80 | (part[at] << 1) | (part[at + 1] >> 7), part[at + 1] & 0x7F])
            try:
                self.line.write(frames)
                while 2 * len(answers) < start + len(part):
                    if not (more := self.line.read((start + len(part)) // 2 - len(answers))):
                        raise OSError
                    answers += more
            except OSError:
                raise HostError(
                    f"The board on {self.port} does not answer: program it, or try its other port."
                ) from None
        return answers


class DemoBoardLink:
    """Tiny Tapeout's demo board, which gives each clock pulse itself."""

    def __init__(self, about: "dict[str, Any]") -> None:
        from ttboard.demoboard import DemoBoard
        from ttboard.mode import RPMode

        self.board, self.patience, module = DemoBoard.get(), about["patience"], about["module"]
        if not self.board.shuttle.has(module):
            raise HostError(f"This chip has no project {module}.")
        self.board.shuttle.get(module).enable()
        self.board.mode = RPMode.ASIC_RP_CONTROL
        self.board.clock_project_stop()
        self.board.uio_oe_pico.value = 2 * VALID - 1

    def exchange(self, pairs: bytes) -> bytes:
        return bytes([self.give(pairs[at], pairs[at + 1]) for at in range(0, len(pairs), 2)])

    def give(self, command: int, byte: int) -> int:
        board = self.board
        if command == RESET:
            board.reset_project(True)
            board.clock_project_once()
            board.reset_project(False)
            return 0
        board.ui_in.value, board.uio_in.value = byte, command | VALID
        for _ in range(self.patience):
            is_ready, answer = int(board.uio_out.value) & READY, int(board.uo_out.value)
            board.clock_project_once()
            if is_ready:
                return answer
        raise HostError("The core never becomes ready: check that nothing else drives its pins.")


def mismatch(step: "dict[str, Any]", answers: bytes) -> "str | None":
    """Only the answers to READ count."""
    sent, expected = unhexlify(step["send"]), unhexlify(step["expect"])
    given = bytes([answer for at, answer in enumerate(answers) if sent[2 * at] == READ])
    if given == expected:
        return None
    return f"{step['what']}: the core gave the bytes {list(given)}, and the golden model {list(expected)}."


def batches(lines: "Iterable[str]") -> "Iterator[list[dict[str, Any]]]":
    """The first step stands alone, so that nothing more is sent to another core."""
    steps, size = [], 1
    for line in lines:
        try:
            steps.append(json.loads(line))
        except ValueError:
            break  # `play` counts the steps
        if len(steps) == size:
            yield steps
            steps, size = [], STEPS_AT_ONCE
    yield steps


def play(link: "SerialLink | DemoBoardLink", about: "dict[str, Any]", lines: "Iterable[str]") -> int:
    """Returns the exit status."""
    played = samples = errors = mismatches = 0
    for steps in batches(lines):
        answers = link.exchange(b"".join([unhexlify(step["send"]) for step in steps]))
        for step in steps:
            own, answers = answers[: len(step["send"]) // 4], answers[len(step["send"]) // 4 :]
            if wrong := mismatch(step, own):
                if not played:
                    raise HostError(
                        "The board holds another core than this folder's: program it, or try its other port."
                    )
                if mismatches < MOST_SHOWN:
                    print("Mismatch in " + wrong)
                mismatches += 1
            if "label" in step:
                samples, errors = samples + 1, errors + (own[-1] & 0x7F != step["label"])
            played += 1
    if played != about["steps"]:
        raise HostError("script.txt has been cut short: export the core again.")
    when = ", each before it learned from that one" * about["learns"]
    if about["data"] != "random":
        print(f"The core gave the wrong class for {errors} of {samples} samples from {about['data']}{when}.")
    print(f"{'FAILED' if mismatches else 'PASSED'}, with {mismatches} mismatches in {samples} samples.")
    return 1 if mismatches else 0


def script_in(folder: str) -> str:
    try:
        os.stat(folder + "private/script.txt")  # noqa: PTH116
    except OSError:
        return folder + "script.txt"
    return folder + "private/script.txt"


def run(arguments: "list[str]", folder: str) -> int:
    on_demo_board, script = sys.implementation.name == "micropython", script_in(folder)
    if not on_demo_board and (len(arguments) not in (1, 2) or (arguments[0].startswith("-") and len(arguments) == 1)):
        print(__doc__)
        return 0 if arguments in (["-h"], ["--help"]) else 2
    lines: Iterator[str]
    if len(arguments) == 2:
        try:
            from svmgen.flow.export.script import script_for_data
            from svmgen.spec import SvmgenError
        except ImportError:
            raise HostError("Your own data needs svmgen: run this with the Python that has it.") from None
        try:
            lines = script_for_data(folder or ".", arguments[1], arguments[0] == "--save")
        except SvmgenError as error:
            hint = " host.py has no such options, so save the file as the training data was." * (" --" in str(error))
            raise HostError(str(error) + hint) from None
        if arguments[0] == "--save":
            print(f"Wrote {folder}private/script.txt. It holds your rows, so git ignores it.")
            return 0
    try:
        lines = lines if len(arguments) == 2 else open(script)  # noqa: PTH123, SIM115
        about = json.loads(next(lines))
    except (OSError, ValueError, StopIteration):
        raise HostError(f"Cannot read {script}: keep it beside host.py as it was written, or export again.") from None
    return play(DemoBoardLink(about) if on_demo_board else SerialLink(arguments[0], about), about, lines)


if __name__ == "__main__":
    try:
        sys.exit(run(sys.argv[1:], globals().get("__file__", "").rpartition("host.py")[0]))
    except HostError as failure:
        print(f"Error: {failure}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
