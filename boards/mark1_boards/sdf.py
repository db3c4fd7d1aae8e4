"""The longest path of a routed design, from the delays that nextpnr writes out.

For Gowin parts, nextpnr's own figure leaves out every path through a pin for which it has no delay: those of the
LUTs that it adds in front of flip-flops, a block RAM's second port, and a small RAM's data inputs. Here such a pin
gets the longest delay known for that pin of that type of cell or, failing that, for any of its pins.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

Pin = tuple[str, str]
"""A cell's name, and the port's."""

_DELAYS = r" \(\S+:(\d+)\) \(\S+:(\d+)\)"
_WIRE = re.compile(rf"\(INTERCONNECT (\S+)/(\S+) (\S+)/(\S+){_DELAYS}")
_CELL = re.compile(r'\(CELLTYPE "(\w+)"\)\s+\(INSTANCE (\S+)\)\n')
_ARC = re.compile(rf"\(IOPATH (\S+) (\S+){_DELAYS}")
_SETUP = re.compile(r"\(SETUPHOLD \(\w+ (\S+)\) \(\w+ \S+\) \(\S+:(\d+)\) ")


@dataclass
class _Cell:
    """Times are in picoseconds, at the slow corner."""

    kind: str
    arcs: dict[tuple[str, str], int]
    setups: dict[str, int]
    inputs: set[str] = field(default_factory=set)
    outputs: set[str] = field(default_factory=set)


def longest_path_ns(sdf: str) -> float:
    """From any register to any other, for a design with one clock."""
    cells, feeds = _cells(sdf), defaultdict[Pin, dict[Pin, int]](dict)
    for source, output, sink, port, rise, fall in _WIRE.findall(sdf):
        if not _is_clock(port):
            feeds[sink, port][source, output] = max(int(rise), int(fall))
            cells[source].outputs.add(output)
            cells[sink].inputs.add(port)
    _fill_gaps(list(cells.values()))

    arrivals: dict[Pin, int] = {}
    for name, cell in cells.items():
        for (port, output), delay in cell.arcs.items():
            if _is_clock(port):
                arrivals[name, output] = delay
            else:
                feeds[name, output][name, port] = delay
    for pin in TopologicalSorter(feeds).static_order():
        for source, delay in feeds.get(pin, {}).items():
            if source in arrivals:
                arrivals[pin] = max(arrivals.get(pin, 0), arrivals[source] + delay)

    ends = ((name, port, setup) for name, cell in cells.items() for port, setup in cell.setups.items())
    return max(arrivals[name, port] + setup for name, port, setup in ends if (name, port) in arrivals) / 1000


def _is_clock(port: str) -> bool:
    return port.startswith("CLK")


def _cells(sdf: str) -> dict[str, _Cell]:
    _, *parts = _CELL.split(sdf)
    return {
        name: _Cell(
            kind,
            {(port, output): max(int(rise), int(fall)) for port, output, rise, fall in _ARC.findall(body)},
            {port: int(setup) for port, setup in _SETUP.findall(body)},
        )
        for kind, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    }


def _fill_gaps(cells: list[_Cell]) -> None:
    known: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for cell in cells:
        for (port, _), delay in cell.arcs.items():
            known[cell.kind][port] = max(known[cell.kind].get(port, 0), delay)

    for cell in cells:
        delays = known[cell.kind]
        slowest = max(delays.values(), default=0)
        loose = cell.inputs - {port for port, _ in cell.arcs} - cell.setups.keys()
        if cell.setups:
            cell.setups |= dict.fromkeys(loose, max(cell.setups.values()))
            cell.arcs |= {("CLK", output): slowest for output in cell.outputs - {output for _, output in cell.arcs}}
        else:
            cell.arcs |= {(port, output): delays.get(port, slowest) for port in loose for output in cell.outputs}
