"""One general streaming kernel: each core loads tiles, computes on them and stores them."""

from dataclasses import dataclass
from typing import NamedTuple

from cost_models.analytic import Phase, Work
from cost_models.arith import align_up, grain
from cost_models.copies import Copy, Footprint
from cost_models.emulator import Core, Launch, Pointer
from cost_models.instructions import NOTHING, Ops
from cost_models.tensors import Tensor


class OperandCopy(NamedTuple):
    """One operand's copy."""

    bursts: int
    burst_bytes: int
    pitch_bytes: int
    start_grain_bytes: int

    @property
    def size_bytes(self) -> int:
        return self.bursts * self.burst_bytes

    @property
    def extent_bytes(self) -> int:
        return (self.bursts - 1) * self.pitch_bytes + self.burst_bytes


@dataclass(frozen=True)
class TileStream:
    """Published runs give no values to check, so every tile is timed at its tensor's start."""

    cores: int
    most_tiles: int
    """On the busiest core."""
    tiles: int
    inputs: tuple[OperandCopy, ...]
    output: OperandCopy | None
    buffers: int
    sync: str
    """"split": inputs and output have their own buffers; "chain": they share; "none": no waits."""
    vector: Ops = NOTHING
    scalar: Ops = NOTHING
    """For each tile."""
    reads: int = 1
    """How often each input byte is read."""
    working_set_bytes: int | None = None
    sharers: int = 1
    foreign_bytes: int = 0
    """Other kernels' data, which has left L2 full and dirty. With none, L2 starts clean."""

    def tiles_of(self, core: int) -> int:
        """Some cores take the most tiles, and the others an even share."""
        even = min(self.tiles // self.cores, self.most_tiles)
        spare = self.tiles - even * self.cores
        busiest = max(spare // max(self.most_tiles - even, 1), 1)
        return self.most_tiles if core < busiest else even

    @property
    def _dealt(self) -> int:
        return sum(map(self.tiles_of, range(self.cores)))

    @property
    def moved_bytes(self) -> int:
        return self.tiles * sum(t.size_bytes for t in (*self.inputs, self.output) if t)

    @property
    def footprint(self) -> Footprint:
        return Footprint(self.launch.size_bytes, warm=self.foreign_bytes > 0)

    @property
    def launch(self) -> Launch:
        def tensor(name: str, tile: OperandCopy, reads: int = 1) -> Tensor:
            size = max(self._dealt * tile.size_bytes // reads, tile.extent_bytes)
            return Tensor(name, (size,), "uint8")

        inputs = [tensor(f"x{n}", tile, self.reads) for n, tile in enumerate(self.inputs)]
        outputs = (tensor("y", self.output),) if self.output else ()
        foreign = Tensor("foreign", (self.foreign_bytes,), "uint8")
        return Launch(self._kernel, (*inputs, foreign), outputs, self.cores)

    @property
    def _working_sets(self) -> dict[str, int]:
        size = self.working_set_bytes
        return {} if size is None else {f"x{n}": size for n in range(len(self.inputs))}

    @property
    def work(self) -> Work:
        def copy(name: str, tile: OperandCopy, sharers: int = 1) -> Copy:
            start = grain(tile.start_grain_bytes, tile.pitch_bytes * (tile.bursts > 1))
            one = Copy(
                name, 1, tile.bursts, tile.size_bytes, tile.burst_bytes, start, sharers=sharers
            )
            return one.times(self._dealt)

        phase = Phase(
            steps=self.most_tiles,
            sharing=self._dealt / self.most_tiles,
            loads=tuple(copy(f"x{n}", tile, self.sharers) for n, tile in enumerate(self.inputs)),
            stores=(copy("y", self.output),) if self.output else (),
            vector=self.vector * self._dealt,
            scalar=self.scalar * self._dealt,
            buffers=self.most_tiles if self.sync == "none" else self.buffers,
            chained=self.sync == "chain",
        )
        return Work(self.cores, (phase,), working_set_bytes=self._working_sets)

    def _kernel(self, core: Core) -> None:
        def queue(name: str, tile: OperandCopy) -> list[Pointer]:
            size_bytes = tile.bursts * align_up(tile.burst_bytes)
            return [core.allocate(name, size_bytes) for _ in range(self.buffers)]

        ins = [queue(f"x{n}", tile) for n, tile in enumerate(self.inputs)]
        outs = queue("y", self.output) if self.output and self.sync != "chain" else ins[0]
        for name, size_bytes in self._working_sets.items():
            core.working_set(name, size_bytes)
        for _ in core.alike(self.tiles_of(core.index)):
            for step in core.loop(self.tiles_of(core.index), period=self.buffers):
                turn = step % self.buffers
                for n, (bursts, burst_bytes, pitch, start) in enumerate(self.inputs):
                    core.load(
                        ins[n][turn],
                        core.gm[f"x{n}"],
                        burst_bytes,
                        bursts,
                        pitch_bytes=pitch,
                        grain_bytes=start,
                        sharers=self.sharers,
                    )
                if self.sync != "none":
                    writes, reads = [outs[turn].rest("u1")], [each[turn].rest("u1") for each in ins]
                    compute = core.scalar if self.scalar.amounts else core.vector
                    compute(self.vector + self.scalar, lambda *_: None, writes, reads)
                if self.output:
                    bursts, burst_bytes, pitch, start = self.output
                    core.store(
                        core.gm["y"],
                        outs[turn],
                        burst_bytes,
                        bursts,
                        pitch_bytes=pitch,
                        grain_bytes=start,
                    )
