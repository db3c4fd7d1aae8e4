"""Area and clock without synthesis.

DSPs and RAMs are counted exactly, since the gateware places them itself. LUTs and the clock come from
linear models, whose coefficients `benchmarks/calibrate.py` fits to real builds.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from math import comb, log2
from pathlib import Path

from amaranth import Shape

from mark1_hdl import pipelined
from mark1_hdl.design import Design
from mark1_hdl.folded.layers import power_operands
from mark1_hdl.folded.plan import FoldedPlan
from mark1_hdl.folded.tutors import held_sample_ram
from mark1_hdl.gain import gain_shape
from mark1_hdl.link.protocol import LinkPlan
from mark1_hdl.link.replies import reply_ram
from mark1_hdl.link.system import request_ram
from mark1_hdl.link.trainer import sample_ram
from mark1_hdl.multipliers import NARROW_BITS, dsps_per_product, terms_per_product
from mark1_hdl.ports import result_layout, shape_of
from mark1_hdl.ram import RamPlan, plan_ram

from .devices import Device, Resources

COEFFICIENTS = Path(__file__).with_name("estimate.json")


@dataclass(frozen=True)
class Estimate:
    used: Resources
    fmax_mhz: float


def estimate(plan: LinkPlan, device: Device) -> Estimate:
    """For the whole system: the core, its link and its sample memory."""
    design, fitted = plan.design, _coefficients()[device.family]
    rams = _rams(plan)
    used = Resources(
        luts=round(_apply(fitted["luts"], area_terms(plan))),
        dsps=sum(count * dsps_per_product(design.target, w, x.width, x.signed) for count, w, x in _products(design)),
        block_rams=sum(ram.tiles for ram in rams if ram.kind == "block"),
        sprams=sum(ram.tiles for ram in rams if ram.kind == "spram"),
    )
    mhz = 1000 / (device.slowness * _apply(fitted["nanoseconds"], delay_terms(plan, used.luts)))
    return Estimate(used, min(mhz, device.ceiling_mhz(used)))


def area_terms(plan: LinkPlan) -> dict[str, float]:
    """The quantities to which the number of LUTs is roughly proportional."""
    design, config, rams = plan.design, plan.design.config, _rams(plan)
    terms: defaultdict[str, float] = defaultdict(float)
    terms |= {
        "system": 1,
        "averager bits": config.sum.bits * bool(config.average_bits),
        "result bits": config.neurons * config.score.bits,
        "trainer": bool(plan.sample_memory),
        "beat bits": design.beat_features * config.input_bits,
        "small RAM bits": sum(ram.width * -(-ram.depth // 16) for ram in rams if ram.kind == "distributed"),
        "register RAM bits": sum(ram.width * ram.depth for ram in rams if ram.kind == "logic"),
        "bank multiplexer bits": sum(ram.width * (ram.banks - 1) for ram in rams),
        "tutor": config.memorizes,
        "gain bits": config.gradient * (1 if design.folded else config.neurons) * (config.score.frac + 16),
    }
    for count, w, x in _products(design):
        kind = "narrow product bits" if min(w, x.width) <= NARROW_BITS else "product bits"
        terms[kind] += count * terms_per_product(design.target, w, x.width, x.signed) * (max(w, x.width) + 2)
    for stage in design.stages:
        for name, value in _stage_terms(stage).items():
            terms[name] += value
    return terms


def _stage_terms(design: Design) -> dict[str, float]:
    config = design.config
    neurons, columns = config.weight_shape
    weight, score, many = config.weight_bits, config.score.bits, neurons > 1
    sum_bits = config.sum.bits * bool(config.average_bits)
    operands = (design.lanes if design.folded else config.features) * (not config.gradient)
    shifters = {"shifter bits": operands * (config.input_bits + config.max_shift) * config.max_shift.bit_length()}
    if design.folded:
        judge = score * (many and not FoldedPlan(design).hidden)
        return shifters | {
            "lane bits" if config.moves else "fixed lane bits": design.lanes * weight,
            "lane sum bits": design.lanes * sum_bits,
            "judge bits": judge,
            "folded": 1,
            "divider bits": (design.lanes.bit_count() > 1) * columns.bit_length() * design.lanes.bit_length(),
            "compact saving": design.compact * (weight + 3 * judge + 40),
        }
    piped = design.architecture == "pipelined"
    return shifters | {
        f"{design.architecture} weight bits": neurons * columns * weight,
        "sum bits": neurons * columns * sum_bits,
        "pair bits": comb(neurons, 2) * score * (1 + (config.competitive and config.margin is not None)),
        "bar bits": neurons * score * (config.margin is not None),
        "ring bits": piped and pipelined.ring_length(design) * config.features * config.input_bits,
        "delayed score bits": piped and many and neurons * score,
    }


def delay_terms(plan: LinkPlan, luts: int) -> dict[str, float]:
    """The quantities to which the clock period is roughly proportional."""
    design, config = plan.design, plan.design.config
    if design.architecture == "single-cycle":
        product_terms = terms_per_product(design.target, config.weight_bits, config.input_bits, config.input_signed)
        return {
            "single-cycle": 1,
            "gain and second product": config.gradient,
            "tree levels": log2(config.features * product_terms + 1),
            "contest": config.neurons > 1,
            "single-cycle spread": luts**0.5,
        }
    return {
        design.architecture: 1,
        "widest adder": max(config.score.bits, config.sum.bits),
        "spread": luts**0.5,
        "gain": config.gradient,
        "compact": design.compact,
    }


def _products(design: Design) -> Iterator[tuple[int, int, Shape]]:
    """The multipliers: how many of each kind, the one operand's bits, and the other's shape."""
    for stage, layer in zip_longest(design.stages, design.config.layers):
        config = stage.config
        x = FoldedPlan(stage).operand if stage.folded else shape_of(config.input)
        yield stage.multipliers, config.weight_bits, x
        if config.gradient:
            yield stage.multipliers, gain_shape(config).width, x
        if layer:
            yield from ((1, bits, shape_of(config.score)) for bits in power_operands(stage, layer))


def _rams(plan: LinkPlan) -> list[RamPlan]:
    design = plan.design
    rams = [request_ram(plan), reply_ram(plan)]
    if plan.sample_memory:
        rams.append(sample_ram(design, plan.sample_memory))
    if design.architecture == "pipelined":
        rams.append(plan_ram(design.target, result_layout(design.config).size, pipelined.queue_depth(design)))
    if design.config.memorizes:
        rams.append(held_sample_ram(design))
    for folded in map(FoldedPlan, design.stages if design.folded else []):
        rams += [folded.weight_ram, folded.sample_ram, *[folded.sum_ram] * bool(folded.design.config.average_bits)]
    return rams


@cache
def _coefficients() -> dict[str, dict[str, dict[str, float]]]:
    return dict(json.loads(COEFFICIENTS.read_text()))


def _apply(coefficients: Mapping[str, float], terms: Mapping[str, float]) -> float:
    return sum(coefficients.get(name, 0.0) * value for name, value in terms.items())
