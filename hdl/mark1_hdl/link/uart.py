"""A UART: eight data bits, no parity, one stop bit."""

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

# With fewer, the sampling point's own jitter leaves no room for a 2% error in the rate.
MIN_CLOCKS_PER_BIT = 6


def _one_less(timer: Signal) -> Value:
    """In plain logic: on an iCE40, Yosys may leave a carry chain here in pieces of 4 ns a bit."""
    return Cat(bit ^ ~timer[:place].any() for place, bit in enumerate(timer))


class Receiver(wiring.Component):
    """Samples each bit at its middle. `byte.valid` pulses at the stop bit, if that is high."""

    def __init__(self, clocks_per_bit: int) -> None:
        self._clocks_per_bit = clocks_per_bit
        super().__init__({"rx": In(1, init=1), "byte": Out(stream.Signature(8, always_ready=True))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line = Signal(init=1)
        m.submodules.synchronizer = FFSynchronizer(self.rx, line, init=1)

        # Counts down to -1, so that its top bit is the tick.
        timer = Signal(range(-1, self._clocks_per_bit))
        # The start bit travels down this register, and marks the byte as complete when it gets to the end.
        bits, busy = Signal(9), Signal()
        m.d.sync += [timer.eq(_one_less(timer)), self.byte.valid.eq(0)]
        with m.If(~busy):
            m.d.sync += [busy.eq(~line), timer.eq((self._clocks_per_bit - 1) // 2 - 2), bits.eq(-1)]
        with m.Elif(timer[-1]):
            m.d.sync += timer.eq(self._clocks_per_bit - 2)
            with m.If(~bits[0]):
                m.d.sync += [busy.eq(0), self.byte.valid.eq(line)]
            with m.Else():
                # A start bit that is high again by its middle was a glitch.
                m.d.sync += [bits.eq(Cat(bits[1:], line)), busy.eq(~(line & bits.all()))]
        m.d.comb += self.byte.payload.eq(bits[1:])
        return m


class Transmitter(wiring.Component):
    """Sends bytes with no gap between them, if they are offered in time."""

    def __init__(self, clocks_per_bit: int) -> None:
        self._clocks_per_bit = clocks_per_bit
        super().__init__({"byte": In(stream.Signature(8)), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        timer = Signal(range(-1, self._clocks_per_bit))
        # The stop bit comes last, so nothing is left once it is on the line.
        bits, empty = Signal(9), Signal()
        m.d.sync += [timer.eq(_one_less(timer)), empty.eq(bits == 0)]
        m.d.comb += self.byte.ready.eq(timer[-1] & empty)
        with m.If(timer[-1]):
            m.d.sync += timer.eq(self._clocks_per_bit - 2)
            with m.If(~empty):
                m.d.sync += Cat(self.tx, bits).eq(bits)
            with m.Elif(self.byte.valid):
                m.d.sync += Cat(self.tx, bits).eq(Cat(Const(0, 1), self.byte.payload, 1))
        return m
