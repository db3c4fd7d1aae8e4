"""The two rules that learn by filling a layer's rows. Each is a short program on the network's own bus."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from amaranth import Array, Module, Mux, Signal, Value

from ..decision import wanted
from ..design import Design
from ..engine import Engine
from ..ports import Bank, forward_request, shape_of, tag_layout, tag_of
from ..ram import Ram, RamPlan, plan_ram
from ..staging import delayed
from ..update import limit, overflows
from .layers import Layered

HEAD, ROWS = 0, 1


def held_sample_ram(design: Design) -> RamPlan:
    return plan_ram(design.target, design.beat_features * design.config.input_bits, design.beats)


def lesson_accesses(design: Design) -> int:
    """How many bus accesses a mistake takes."""
    config = design.config
    if config.rule == "kernel":
        return config.features + 1 + config.neurons
    return config.layers[0].units + 2 * (config.features + 1) + 1


class Tutor(Engine):
    """Has a network predict one sample at a time, and teaches it before handing over the result.

    A subclass gives the lesson: the states from "teach" to "count".
    """

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, sample, result, control = self.design.config, self.sample, self.result, self.control
        m.submodules.network = network = self.network = Layered(self.design, self.start)
        memory = held_sample_ram(self.design)
        m.submodules.held = held = Ram(memory, registered=memory.own_register and not self.design.compact)
        self.tag = tag = Signal(tag_layout(config), reset_less=True)
        self.updated, self.clipped = Signal(), Signal()
        offered = tag_of(m, config, sample.p)

        # `x` is the held sample's feature in `column`, a few clocks late; after the last comes the bias's one.
        self.column, self._lane = Signal(range(config.features + 1)), Signal(range(self.design.beat_features))
        self._beat = held.read_address
        features = Array(sample.p.x.shape()(held.read_data))
        self.x = delayed(m, Mux(self.column == config.features, config.one, features[self._lane].as_value()))

        store = network.control.store
        m.d.comb += [
            network.sample.p.x.eq(sample.p.x),
            network.layers[0].watched.eq(control.cursor),
            held.write_data.eq(sample.p.x),
            result.payload.eq(network.result.payload),
            result.p.updated.eq(self.updated),
            result.p.rejected.eq(tag.rejected),
            store.valid.eq(control.store.valid),
            *forward_request(control.store, store),
            control.store.ready.eq(store.ready),
            control.store.rdata.eq(store.rdata),
        ]

        with m.FSM():
            with m.State("receive"):
                m.d.comb += [
                    control.idle.eq(1),
                    sample.ready.eq(network.sample.ready & ~control.pause),
                    held.write.eq(1),
                ]
                m.d.comb += network.sample.valid.eq(sample.valid & ~control.pause)
                m.d.sync += [tag.eq(offered), self.updated.eq(0), self.clipped.eq(0)]
                with m.If(sample.valid & sample.ready):
                    m.d.sync += held.write_address.eq(held.write_address + 1)
                    with m.If(held.write_address == self.design.beats - 1):
                        m.d.sync += held.write_address.eq(0)
                        m.next = "predict"
            with m.State("predict"):
                m.d.sync += [self.column.eq(0), self._lane.eq(0), self._beat.eq(0)]
                with m.If(network.result.valid & tag.learn):
                    m.next = "teach"
                with m.Elif(network.result.valid):
                    m.next = "count"
            self.lesson(m)
            with m.State("count"):
                m.d.comb += [control.retired.eq(1), control.learned.eq(tag.learn)]
                m.d.comb += [control.updated.eq(self.updated), control.saturated.eq(self.clipped)]
                m.next = "deliver"
            with m.State("deliver"):
                m.d.comb += [control.idle.eq(1), result.valid.eq(1), network.result.ready.eq(result.ready)]
                with m.If(result.ready):
                    m.next = "receive"
        return m

    @abstractmethod
    def lesson(self, m: Module) -> None: ...

    @contextmanager
    def access(
        self, m: Module, state: str, layer: int, neuron: Value | int, column: Value, word: Value | int | None = None
    ) -> Iterator[Value]:
        """A state that reads a weight, or writes `word` to it. The body runs when it is done, with what was read."""
        store = self.network.control.store
        address = store.address
        with m.State(state):
            m.d.comb += [
                store.valid.eq(1),
                store.write.eq(word is not None),
                store.wdata.eq(0 if word is None else word),
            ]
            m.d.comb += [
                address.bank.eq(Bank.WEIGHTS),
                address.layer.eq(layer),
                address.neuron.eq(neuron),
                address.column.eq(column),
            ]
            with m.If(store.ready):
                yield store.rdata.as_signed()

    def next_column(self, m: Module, again: str, after_last: str) -> None:
        wraps = self._lane == self.design.beat_features - 1
        m.d.sync += [self.column.eq(self.column + 1), self._lane.eq(Mux(wraps, 0, self._lane + 1))]
        with m.If(wraps & (self._beat != self.design.beats - 1)):
            m.d.sync += self._beat.eq(self._beat + 1)
        m.next = again
        with m.If(self.column == self.design.config.features):
            m.next = after_last


class KernelTutor(Tutor):
    """A mistake becomes a support vector, in the slot of the oldest."""

    def lesson(self, m: Module) -> None:
        config, slot, label = self.design.config, self.control.cursor, self.tag.label
        prediction, neuron = self.network.result.p.prediction, Signal(range(config.neurons))
        against = -1 if config.neurons == 1 else -(prediction == neuron)
        m.d.comb += self.control.next_cursor.eq(Mux(slot == config.cursor_limit - 1, 0, slot + 1))

        with m.State("teach"):
            m.d.sync += [self.updated.eq(prediction != label), neuron.eq(0)]
            m.next = "count"
            with m.If(prediction != label):
                m.next = "copy"
        with self.access(m, "copy", ROWS, slot, self.column, self.x):
            self.next_column(m, "copy", "weigh")
        with self.access(m, "weigh", HEAD, neuron, slot, Mux(wanted(config, label, neuron), 1, against)):
            m.d.sync += neuron.eq(neuron + 1)
            with m.If(neuron == config.neurons - 1):
                m.next = "count"


class VotedTutor(Tutor):
    """The current vector gains a vote if it is right. If not, its correction replaces the vector with the fewest."""

    def lesson(self, m: Module) -> None:
        config, current, label = self.design.config, self.control.cursor, self.tag.label
        bits = config.layers[0].weight_bits
        place, candidate = Signal(range(config.cursor_limit)), Signal(range(config.cursor_limit))
        votes, weight = Signal(shape_of(config.weight)), Signal(shape_of(config.stages[0].weight))
        exact = delayed(m, weight + Mux(label, self.x, -self.x))
        corrected = Mux(overflows(exact, bits), limit(exact, bits), exact)[:bits].as_signed()
        m.d.comb += self.control.next_cursor.eq(place)

        with m.State("teach"):
            wrong = self.network.layers[0].watched_fires != label
            m.d.sync += [self.updated.eq(wrong), candidate.eq(0)]
            m.next = "read votes"
            with m.If(wrong):
                m.next = "find fewest"
        with self.access(m, "read votes", HEAD, 0, current) as word:
            m.d.sync += votes.eq(word)
            m.next = "add vote"
        with self.access(m, "add vote", HEAD, 0, current, votes + (votes != config.weight.max)):
            m.next = "count"

        with self.access(m, "find fewest", HEAD, 0, candidate) as word:
            m.d.sync += candidate.eq(candidate + 1)
            with m.If((candidate == 0) | (word[: len(votes)].as_signed() < votes)):
                m.d.sync += [place.eq(candidate), votes.eq(word)]
            with m.If(candidate == config.cursor_limit - 1):
                m.next = "read weight"
        with self.access(m, "read weight", ROWS, current, self.column) as word:
            m.d.sync += weight.eq(word)
            m.next = "write weight"
        with self.access(m, "write weight", ROWS, place, self.column, corrected):
            m.d.sync += self.clipped.eq(self.clipped | overflows(exact, bits))
            self.next_column(m, "read weight", "first vote")
        with self.access(m, "first vote", HEAD, 0, place, 1):
            m.next = "count"
