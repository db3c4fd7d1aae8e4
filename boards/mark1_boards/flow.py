"""Yosys, nextpnr and the packers. Each step is cached by its inputs, so none ever runs twice."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mark1_golden.errors import HardwareError
from mark1_hdl import tools
from mark1_hdl.cache import cached, fingerprint
from mark1_hdl.tools import Tool, ToolError

from .devices import Device, FamilyName, Resources
from .sdf import longest_path_ns

# Maps for area alone. An iCE40 tile's eight cells share one enable, so a full chip cannot afford rare ones.
_DENSE_ICE40 = (
    "scratchpad -set abc9.script +&scorr;&sweep;&dc2;&dch;&if,-a,{W};&mfs;&st;&dch;&if,-a,{W};&mfs; "
    "synth_ice40 -dffe_min_ce_use 8"
)


@dataclass(frozen=True)
class Family:
    synthesis: str
    nextpnr: Tool
    routed: tuple[str, str]
    """nextpnr's option for its output, and that file."""
    packer: Tool
    bitstream: str
    cells: Mapping[str, tuple[str, ...]]
    """The cells in nextpnr's report that count as each of `Resources`."""
    untimed: str | None = None
    """Matches the cells through which nextpnr times no path."""
    placer: tuple[str, ...] = ()
    """Options that give this family faster clocks than nextpnr's defaults do."""


FAMILIES: dict[FamilyName, Family] = {
    "ice40": Family(
        # ABC lets logic grow as slow as the longest carry chain. With its own 250 ps for a wire, it grows slower.
        # The wire to an enable is slow, so a state machine's few flip-flops do better without one.
        "scratchpad -set synth_ice40.abc9.W 900; synth_ice40 -dffe_min_ce_use 5",
        tools.NEXTPNR_ICE40,
        ("--asc", "top.asc"),
        tools.ICEPACK,
        "top.bin",
        {"luts": ("ICESTORM_LC",), "block_rams": ("ICESTORM_RAM",), "sprams": ("ICESTORM_SPRAM",)},
        untimed="ICESTORM_DSP",
        placer=("--placer-heap-timingweight", "30"),
    ),
    "ecp5": Family(
        "synth_ecp5",
        tools.NEXTPNR_ECP5,
        ("--textcfg", "top.config"),
        tools.ECPPACK,
        "top.bit",
        {"luts": ("TRELLIS_COMB",), "dsps": ("MULT18X18D",), "block_rams": ("DP16KD",)},
        untimed="ALU54B",
    ),
    "gowin": Family(
        "synth_gowin -nodsp -nowidelut",
        tools.NEXTPNR_GOWIN,
        ("--write", "top.routed.json"),
        tools.GOWIN_PACK,
        "top.fs",
        {"luts": ("LUT4", "ALU"), "block_rams": ("BSRAM",)},
        untimed="MULT.*|PADD.*|ALU54D",
    ),
}


class DoesNotFit(HardwareError):
    """nextpnr ran out of room."""


@dataclass(frozen=True)
class Placement:
    folder: Path
    used: Resources
    timed_mhz: float
    """From the routed paths."""
    fmax_mhz: float
    """That figure, capped for the paths inside hard blocks."""


def synthesize(
    family: FamilyName, sources: Mapping[str, str], top: str = "top", *, dense: bool = False, first: Sequence[str] = ()
) -> Path:
    """From Verilog files, by name. Returns a folder with `top.json` and `netlist.v`."""
    reads = [f"read_verilog {name}" for name in sources]
    synthesis = _DENSE_ICE40 if dense and family == "ice40" else FAMILIES[family].synthesis
    script = [*reads, *first, f"{synthesis} -top {top} -json top.json", "write_verilog -noattr netlist.v"]
    if family == "gowin":
        sources = {**sources, "luts.v": Path(__file__).with_name("gowin_luts.v").read_text()}
        script[-1:-1] = ["techmap -map luts.v", "opt_clean", "write_json top.json"]

    def build(folder: Path) -> None:
        _write(folder, sources)
        tools.YOSYS.run("-q", "-l", "yosys.log", "-p", "; ".join(script), cwd=folder)

    return cached(f"synthesis/{fingerprint(script, sources, tools.YOSYS.identity())}", build)


def place(
    device: Device, netlist: Path, options: Sequence[str], constraints: Mapping[str, str] | None = None
) -> Placement:
    """Places and routes. Missing the clock in `options` is no error here: the caller reads `fmax_mhz`."""
    family, files = FAMILIES[device.family], constraints or {}
    arguments = [*device.nextpnr, *family.placer, *options]
    arguments += ["--json", "top.json", "--report", "report.json", "--timing-allow-fail"]
    routed = not {"--pack-only", "--no-route"} & {*options}
    # nextpnr's own figure for a Gowin part leaves paths out.
    retime = device.family == "gowin" and routed
    arguments += ["--sdf", "top.sdf"] * retime

    def build(folder: Path) -> None:
        _write(folder, files)
        shutil.copy(netlist / "top.json", folder)
        try:
            family.nextpnr.run(*arguments, "--log", "nextpnr.log", cwd=folder)
            (folder / "top.json").unlink()
        except ToolError as error:
            if re.search(
                "no BELs remaining|Unable to find legal placement|Unable to place|Failed to expand region", error.output
            ):
                raise DoesNotFit(_shortage(error.output)) from None
            raise

    folder = cached(f"placement/{fingerprint(netlist.name, arguments, files, family.nextpnr.identity())}", build)
    report = json.loads((folder / "report.json").read_text())
    counts = {cell: row["used"] for cell, row in report["utilization"].items() if row["used"]}
    if device.family == "gowin" and not routed:
        # Until it is routed, each ALU is also counted as a LUT.
        counts.pop("ALU", 0)
    used = Resources(**{name: sum(counts.get(cell, 0) for cell in cells) for name, cells in family.cells.items()})

    if untimed := [cell for cell in counts if family.untimed and re.fullmatch(family.untimed, cell)]:
        raise HardwareError(f"the design uses {untimed[0]}, through which nextpnr times no path")
    fmax = min((clock["achieved"] for clock in report["fmax"].values()), default=0.0)
    if retime:
        fmax = min(fmax, 1000 / longest_path_ns((folder / "top.sdf").read_text()))
    return Placement(folder, used, fmax, min(fmax, device.ceiling_mhz(used)))


def pack(device: Device, placement: Placement, options: Sequence[str]) -> Path:
    """The bitstream of a placement that was given the family's `routed` option."""
    family = FAMILIES[device.family]
    routed = family.routed[1]
    files = ["-o", family.bitstream, routed] if device.family == "gowin" else [routed, family.bitstream]

    def build(folder: Path) -> None:
        shutil.copy(placement.folder / routed, folder)
        family.packer.run(*options, *files, cwd=folder)

    name = fingerprint(placement.folder.name, options, family.packer.identity())
    return cached(f"bitstreams/{name}", build) / family.bitstream


def _write(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).write_text(text)


def _shortage(output: str) -> str:
    rows = [
        (cell, int(used), int(total)) for cell, used, total in re.findall(r"(\w+):\s+(\d+)/\s*(\d+)\s+\d+%", output)
    ]
    cell, used, total = max((row for row in rows if row[1] > 1), key=lambda row: row[1] / max(row[2], 1))
    return f"nextpnr finds no room for {used:,} {cell} among {total:,}"
