"""The sizes and timing of a folded core, known without building it."""

from dataclasses import dataclass

from amaranth import Shape

from mark1_golden.config import Stage

from ..design import Design
from ..dot import dot_latency
from ..gain import GAIN_LATENCY, gain_shape
from ..ram import RamPlan, plan_ram
from .ranking import VERDICT_LATENCY


@dataclass(frozen=True)
class FoldedPlan:
    design: Design

    @property
    def hidden(self) -> bool:
        config = self.design.config
        return isinstance(config, Stage) and config.layer is not None

    @property
    def pipelined(self) -> bool:
        """A compact core has no registers in its datapath but the RAMs' own."""
        return not self.design.compact

    @property
    def fetch_latency(self) -> int:
        """Clocks from an operation's addresses to its operands."""
        return 1 + self.pipelined

    @property
    def sample_latency(self) -> int:
        """Clocks from an operation's addresses to its features."""
        return self.fetch_latency if self.sample_ram.own_register else 1

    @property
    def access_latency(self) -> int:
        """Clocks from an operation to its new weights: when an access gives `rdata` and takes `wdata`."""
        return self.fetch_latency + self.step_latency + self.pipelined

    @property
    def step_latency(self) -> int:
        """Cuts from an input to its step. They are odd in number, which SPRAM relies on."""
        design = self.design
        if not design.config.gradient:
            return int(self.pipelined)
        product = dot_latency(design.target, gain_shape(design.config).width, self.operand, 1, offset=False)
        return self.pipelined * (product + 1 | 1)

    @property
    def write_latency(self) -> int:
        return self.access_latency + self.pipelined

    @property
    def operand(self) -> Shape:
        """Holds an input, or the bias's constant one."""
        config = self.design.config
        return Shape.cast(range(config.input.min, max(config.input.max, config.one) + 1))

    @property
    def words(self) -> int:
        return self.design.config.neurons * self.design.steps

    @property
    def weight_ram(self) -> RamPlan:
        design = self.design
        return plan_ram(design.target, design.lanes * design.config.weight_bits, self.words, spram=design.spram)

    @property
    def sum_ram(self) -> RamPlan:
        return plan_ram(self.design.target, self.design.lanes * self.design.config.sum.bits, self.words)

    @property
    def sample_ram(self) -> RamPlan:
        design = self.design
        width = design.beat_features * design.config.input_bits
        return plan_ram(design.target, width, self.slots << self.beat_bits)

    @property
    def beat_bits(self) -> int:
        return (self.design.beats - 1).bit_length()

    @property
    def dot_latency(self) -> int:
        design = self.design
        bits = design.config.weight_bits
        return self.pipelined * dot_latency(design.target, bits, self.operand, design.lanes, offset=False)

    @property
    def ranks_late(self) -> bool:
        """Whether a score has a clock to itself to meet the best rival: where scores are too far apart to notice."""
        config = self.design.config
        return self.pipelined and config.neurons > 1 and self.design.steps > 3 + VERDICT_LATENCY

    @property
    def judge_latency(self) -> int:
        """Clocks from a sample's last score to the verdict on it."""
        if self.design.config.gradient:
            return 2 + self.pipelined * GAIN_LATENCY
        return 1 if self.design.config.neurons == 1 else 2 + self.ranks_late + self.pipelined * VERDICT_LATENCY

    @property
    def drain(self) -> int:
        """Clocks from a sample's last operation to its result."""
        return self.fetch_latency + self.dot_latency + 2 * self.pipelined + self.judge_latency

    @property
    def rest(self) -> int:
        """Idle clocks between samples, where a neuron takes less time than handing over a result."""
        return max(self.judge_latency + 1 - self.design.steps, 0)

    @property
    def settle(self) -> int:
        """Idle clocks after an update, so that no weight is read before it has been written."""
        design = self.design
        overlap = 0 if design.spram else design.steps + design.config.neurons - 2
        return max(self.write_latency - overlap, 0)

    @property
    def period(self) -> int:
        """Clocks from one prediction to the next."""
        return self.words + self.rest

    @property
    def update_cost(self) -> int:
        """Clocks that an update adds, if it moves one neuron of one, two of more, or all under a gradient rule."""
        neurons = self.design.config.neurons
        moving = neurons if self.design.config.gradient else min(neurons, 2)
        walk = moving * self.design.steps + neurons - moving
        return self.drain - self.rest + (2 * walk - 1 if self.design.spram else walk) + self.settle

    @property
    def slots(self) -> int:
        """Samples held at once: enough to keep the multipliers busy while one arrives and one drains."""
        extra = -(-(self.drain + self.design.beats + 4) // self.period)
        return 1 << extra.bit_length()

    @property
    def latency(self) -> int:
        """Clocks from a sample's last beat to its result, in an idle core."""
        return 1 + bool(self.design.config.average_bits) + self.words + self.drain
