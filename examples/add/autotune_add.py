"""Add, as Ascend C tutorials write it: equal shares, equal tiles and double buffers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import MappingProxyType

import numpy as np

from operators.plugin import (
    BLOCK_BYTES,
    ITEM_BYTES,
    U32,
    Amount,
    Array,
    Case,
    Chip,
    Copy,
    Core,
    Extent,
    Kind,
    Knob,
    Knobs,
    Operator,
    Phase,
    Rule,
    Struct,
    Template,
    Tensor,
    Tiling,
    Work,
    branch,
    cores_over,
    elementwise,
    first_broken,
    fits_cores,
    fits_ub,
    grain,
    member,
    repeats_of,
)

BUFFERS = 2


@dataclass(frozen=True, kw_only=True)
class AddCase(Case):
    DTYPES = ("float16", "float32")

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return Tensor("x", self.shape, self.dtype), Tensor("y", self.shape, self.dtype)

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return (Tensor("z", self.shape, self.dtype),)

    def random_inputs(self, rng: np.random.Generator) -> tuple[Array, ...]:
        return tuple(rng.standard_normal((2, *self.shape)).astype(self.dtype))

    def reference(self, inputs: tuple[Array, ...]) -> tuple[Array, ...]:
        return (inputs[0] + inputs[1],)


@dataclass(frozen=True)
class Fields(Struct):
    elements: int = member("totalLength", U32)
    rounds: int = member("tileNum", U32)


def most_rounds(case: AddCase) -> int:
    """Over all cores, with tiles of one block."""
    return case.elements * case.item_bytes // (BUFFERS * BLOCK_BYTES)


def tile_bytes(case: AddCase, knobs: Knobs) -> Amount:
    return case.elements // (knobs["cores"] * knobs["rounds"] * BUFFERS) * case.item_bytes


class Stream(Template[AddCase, Fields]):
    name = "stream"
    knobs = (
        cores_over(Extent("the elements", lambda case, *_: most_rounds(case))),
        Knob(
            "rounds",
            "Rounds of both buffers on each core",
            kind=Kind.SPLIT,
            extent=Extent(
                "a core's share", lambda case, _, knobs: most_rounds(case) // knobs["cores"]
            ),
            field="tileNum",
        ),
    )

    def space(self, case: AddCase, chip: Chip) -> Iterator[Knobs]:
        table = branch({}, "cores", range(1, chip.cores + 1))
        yield branch(table, "rounds", [n for n in range(1, 4097) if case.elements % n == 0])

    def rules(self, case: AddCase, chip: Chip, knobs: Knobs) -> Iterator[Rule]:
        tiles, size = knobs["cores"] * knobs["rounds"] * BUFFERS, case.elements * case.item_bytes
        yield Rule(case.elements < 2**32, "the length does not fit 32 bits")
        yield fits_cores(knobs["cores"], chip)
        message = "the kernel has no tail, and {} bytes are not {} tiles of whole blocks"
        yield Rule(size % (tiles * BLOCK_BYTES) == 0, message, (size, tiles))
        yield fits_ub(3 * BUFFERS * tile_bytes(case, knobs), chip.ub_bytes)

    def build(self, case: AddCase, chip: Chip, knobs: Knobs) -> Tiling[Fields]:
        fields = Fields(case.elements % 2**32, knobs["rounds"])
        return Tiling(0, knobs["cores"], chip.sys_workspace, fields)

    def recover(self, case: AddCase, chip: Chip, tiling: Tiling[Fields]) -> Knobs:
        return {"cores": tiling.block_dim, "rounds": tiling.struct.rounds}

    def work(self, case: AddCase, chip: Chip, knobs: Knobs) -> Work:
        cores, steps, size = knobs["cores"], knobs["rounds"] * BUFFERS, tile_bytes(case, knobs)
        x, y, z = (Copy(name, 1, 1, size, size, grain(size)).times(cores * steps) for name in "xyz")
        add = elementwise(chip, repeats_of(size), 4 * size, 0, 2 * size) * (cores * steps)
        phase = Phase(steps, cores, (x, y), (z,), add, buffers=BUFFERS, chained=False)
        return Work(cores, (phase,))

    def kernel(self, core: Core, key: int, fields: Fields, dtype: str) -> None:
        steps = fields.rounds * BUFFERS
        count = fields.elements // core.count // steps
        size = count * ITEM_BYTES[dtype]
        queues = [[core.allocate(name, size) for _ in range(BUFFERS)] for name in "xyz"]
        for _ in core.alike():  # every core does the same work
            for step in core.loop(steps, period=BUFFERS):
                x, y, z = (queue[step % BUFFERS] for queue in queues)
                at = (core.index * steps + step) * size
                core.load(x, core.gm["x"].at(at), size)
                core.load(y, core.gm["y"].at(at), size)
                core.map(np.add, *(buffer.span(dtype, count) for buffer in (z, x, y)))
                core.store(core.gm["z"].at(at), z, size)

    def smaller(self, case: AddCase, chip: Chip, knobs: Knobs) -> Iterator[tuple[AddCase, Knobs]]:
        cores, tile = min(knobs["cores"], 2), tile_bytes(case, knobs) // case.item_bytes
        yield replace(case, shape=(cores, 2 * BUFFERS, tile)), {"cores": cores, "rounds": 2}


STREAM = Stream()


class Add(Operator[AddCase, Fields]):
    name = "add"
    vendor_names = ("AddCustom",)
    case_type = AddCase
    families = ("Ascend910B",)
    default_chip = "Ascend910B2"
    structs = MappingProxyType({0: Fields})
    templates = (STREAM,)

    def heuristic(self, case: AddCase, chip: Chip) -> Tiling[Fields]:
        """Eight cores and eight rounds, whatever the case."""
        knobs = {"cores": 8, "rounds": 8}
        broken = first_broken(STREAM.rules(case, chip, knobs))
        return replace(STREAM.tiling(case, chip, knobs), fault=broken and f"fixed_split: {broken}")

    def baseline(self, case: AddCase, chip: Chip) -> Tiling[Fields] | None:
        """The legal split that is nearest to that."""
        (table,) = STREAM.space(case, chip)
        splits = sorted(
            zip(*table.values(), strict=True), key=lambda s: np.hypot(s[0] - 8, s[1] - 8)
        )
        for cores, rounds in splits:
            knobs = {"cores": cores, "rounds": rounds}
            if not first_broken(STREAM.rules(case, chip, knobs)):
                return STREAM.tiling(case, chip, knobs)
        return None

    def example(self, rng: np.random.Generator) -> AddCase:
        shape = int(rng.integers(1, 60)), 512
        return AddCase(shape=shape, dtype=str(rng.choice(AddCase.DTYPES)))


OPERATOR = Add()
