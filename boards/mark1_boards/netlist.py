"""A synthesized core, in a form that a simulator can run."""

from . import flow
from .devices import FamilyName

# Yosys has no simulation model of Gowin's block RAM, so there it stays as it was written.
_SET_RAMS_ASIDE = (
    "proc; memory_collect; opt_clean; submod -name block_rams t:$mem_v2 a:ram_style=block %i; "
    "select block_rams; write_verilog -noattr -selected block_rams.v; select -clear; blackbox block_rams"
)


def simulatable_netlist(family: FamilyName, verilog: str, top: str) -> str:
    aside = family == "gowin" and 'ram_style = "block"' in verilog
    # Synthesis begins by reading the cell library, which elaborates the core afresh: let it do that first.
    steps = [f"synth_gowin -top {top} -run :coarse", _SET_RAMS_ASIDE]
    folder = flow.synthesize(family, {"core.v": verilog}, top, first=steps * aside)
    return "".join((folder / name).read_text() for name in ["netlist.v", *["block_rams.v"] * aside])
