"""Memories, cut by hand into the fabric's own blocks so that their cost is known before synthesis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from amaranth import Array, Cat, ClockSignal, Const, Instance, Module, Mux, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from mark1_golden.choices import Target

from . import ecp5
from .staging import delayed

Kind = Literal["inferred", "logic", "distributed", "block", "spram"]

# The (width, depth) shapes of one block, with a read port and a write port.
_SHAPES_18K = ((1, 16384), (2, 8192), (4, 4096), (9, 2048), (18, 1024), (36, 512))
BLOCK_SHAPES = {"ice40": ((2, 2048), (4, 1024), (8, 512), (16, 256)), "ecp5": _SHAPES_18K, "gowin": _SHAPES_18K}
SPRAM_SHAPE = (16, 16384)


@dataclass(frozen=True)
class RamPlan:
    kind: Kind
    width: int
    depth: int
    tile_width: int
    tile_depth: int
    own_register: bool = False
    """Whether a block is slow unless its output goes through a register inside it."""

    @property
    def banks(self) -> int:
        return -(-self.depth // self.tile_depth)

    @property
    def tiles(self) -> int:
        return -(-self.width // self.tile_width) * self.banks


def plan_ram(target: Target, width: int, depth: int, *, spram: bool = False) -> RamPlan:
    if spram:
        return RamPlan("spram", width, depth, *SPRAM_SHAPE)
    if target == "generic":
        return RamPlan("inferred", width, depth, width, depth)
    if depth <= (4 if target == "ice40" else 64):
        return RamPlan("logic" if target == "ice40" else "distributed", width, depth, width, depth)
    plans = [RamPlan("block", width, depth, *shape, own_register=target == "ecp5") for shape in BLOCK_SHAPES[target]]
    return min(plans, key=lambda plan: (plan.tiles, plan.banks))


class Ram(wiring.Component):
    """One write port, and one read port whose word takes a clock, or two if `registered`. `read` enables those clocks.

    Reading a word in the clock that writes it gives nonsense. SPRAM has no initial contents,
    and cannot read at all in a clock that writes.
    """

    def __init__(self, plan: RamPlan, init: Sequence[int] = (), *, registered: bool = False) -> None:
        self._plan, self._init, self._registered = plan, init, registered
        self._inside = registered and plan.own_register
        super().__init__(
            {
                "write": In(1),
                "write_address": In(range(max(plan.depth, 2))),
                "write_data": In(plan.width),
                "read": In(1, init=1),
                "read_address": In(range(max(plan.depth, 2))),
                "read_data": Out(plan.width),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        plan = self._plan
        tile = self._spram if plan.kind == "spram" else self._memory
        row_bits = exact_log2(plan.tile_depth) if plan.banks > 1 else len(self.read_address)
        words = []
        for bank in range(plan.banks):
            write = self.write & (self.write_address[row_bits:] == bank)
            columns = range(0, plan.width, plan.tile_width)
            words.append(Cat(tile(m, bank, slice(at, at + plan.tile_width), write) for at in columns))

        with m.If(self.read):
            read_bank = delayed(m, self.read_address[row_bits:], 1 + self._inside)
            word = delayed(m, Array(words)[read_bank].as_value(), self._registered and not self._inside)
        m.d.comb += self.read_data.eq(word)
        return m

    def _memory(self, m: Module, bank: int, bits: slice, write: Value) -> Value:
        plan, first = self._plan, bank * self._plan.tile_depth
        data = self.write_data[bits]
        depth = max(min(plan.tile_depth, plan.depth - first), 2)
        init = [word >> bits.start & (1 << len(data)) - 1 for word in self._init[first : first + depth]]
        if self._inside:
            ports = {"write_address": self.write_address, "read": self.read, "read_address": self.read_address}
            return ecp5.block_ram(m, plan.tile_width, init, write=write, write_data=data, **ports)
        style = {} if plan.kind == "inferred" else {"ram_style": plan.kind}
        tile = memory.Memory(shape=len(data), depth=depth, init=init, attrs={"no_rw_check": 1, **style})
        m.submodules += tile
        writer, reader = tile.write_port(), tile.read_port()
        m.d.comb += [
            writer.en.eq(write),
            writer.addr.eq(self.write_address),
            writer.data.eq(data),
            reader.en.eq(self.read),
            reader.addr.eq(self.read_address),
        ]
        return reader.data

    def _spram(self, m: Module, bank: int, bits: slice, write: Value) -> Value:
        width, depth = SPRAM_SHAPE
        address, data, word = Signal(range(depth)), Signal(width), Signal(width)
        m.d.comb += [address.eq(Mux(self.write, self.write_address, self.read_address)), data.eq(self.write_data[bits])]
        m.submodules += Instance(
            "SB_SPRAM256KA",
            i_CLOCK=ClockSignal(),
            i_ADDRESS=address,
            i_DATAIN=data,
            i_WREN=write,
            i_MASKWREN=Const(0b1111),
            i_CHIPSELECT=Const(1),
            i_STANDBY=Const(0),
            i_SLEEP=Const(0),
            i_POWEROFF=Const(1),  # active low
            o_DATAOUT=word,
        )
        return word
