"""Where the arithmetic runs."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from mark1_golden.choices import ARCHITECTURES, BACKENDS
from mark1_golden.config import Config, require_choice
from mark1_golden.errors import InputError
from mark1_golden.machine import Machine
from mark1_golden.records import Results, Samples

from .trained import Trained


@dataclass(frozen=True)
class Backend:
    name: str = "golden"
    architecture: str = "auto"
    lanes: int | None = None
    port: str | None = None

    def __post_init__(self) -> None:
        require_choice("backend", self.name, BACKENDS)
        require_choice("architecture", self.architecture, ("auto", *ARCHITECTURES))
        if self.lanes is not None and (type(self.lanes) is not int or self.lanes < 1):
            raise InputError(f"lanes is {self.lanes!r}, but must be None or a whole number from 1 up")

    def require_support(self, config: Config) -> None:
        """Refuses a layout that this member of the family lacks, even where only the golden model runs."""
        if self.architecture != "auto" and (config.layers or config.gradient):
            from mark1_hdl.design import Design

            Design(config, self.architecture)  # type: ignore[arg-type]

    def run(self, trained: Trained, samples: Samples) -> Results:
        """On a machine with the weights that a bitstream starts from."""
        with self.open(trained.config, open_fields={"average_bits"}, borrow=True) as machine:
            machine.load(trained.deployed)
            return machine.run(samples)

    @contextmanager
    def open(self, config: Config, open_fields: Collection[str] = (), *, borrow: bool = False) -> Iterator[Machine]:
        """A machine with this configuration. Load it before use. A board may differ in `open_fields`.

        With `borrow`, a board gets back afterwards whatever it had learned.
        """
        # Each back end is slow to import, and needs none of the others.
        if self.name == "golden":
            from mark1_golden.model import Model

            yield Model(config)
        elif self.name == "board":
            from mark1_sim.sparing import Sparing

            from .connection import connect

            with connect(self.port) as chip:
                require_match(config, chip.config, open_fields)
                machine = Sparing(chip)
                with chip.borrowed(machine) if borrow else nullcontext():
                    yield machine
        else:
            from mark1_boards.fitting import choose_design
            from mark1_sim.bench_chip import BenchChip
            from mark1_sim.standby import simulation
            from mark1_sim.verilated import VerilatedChip

            design = choose_design(config, "generic", self.architecture, self.lanes)
            with simulation(BenchChip if self.name == "cocotb" else VerilatedChip, design) as simulated:
                yield simulated


def require_match(model: Config, board: Config, open_fields: Collection[str] = ()) -> None:
    differences = [
        f"{name} is {getattr(board, name)!r} there and {getattr(model, name)!r} here"
        for name in Config.__match_args__
        if name not in open_fields and getattr(model, name) != getattr(board, name)
    ]
    if differences:
        raise InputError(f"the board was built for another model ({'; '.join(differences)}): build this one for it")
