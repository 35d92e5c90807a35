"""Runs a pure function over seeds, members or students, in chunks that suit the device.

These functions run on the host and return NumPy arrays. Inside `jax.jit`, use `jax.vmap`.
"""

import contextlib
import contextvars
import dataclasses
import functools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from tqdm import tqdm

from jaxtutor.base import Array, PyTree, take

CPU_BUDGET = 512 << 20  # bytes for each core's chunk; a larger one would be no faster
_SMALL_CHUNK = 256  # on an accelerator, fewer items take no less time


@dataclasses.dataclass
class Watch:
    """Measures the sweeps inside `watched`, and ends them once `stop` is set."""

    stop: threading.Event = dataclasses.field(default_factory=threading.Event)
    seconds: float = 0.0  # compilation included
    peak_mb: float = 0.0  # the largest program's inputs, outputs and buffers, as XLA plans them


_WATCH: contextvars.ContextVar[Watch | None] = contextvars.ContextVar("watch", default=None)


@contextlib.contextmanager
def watched(stop: threading.Event | None = None) -> Iterator[Watch]:
    """A new `Watch`, which stops when the one around it does."""
    watch, begin = Watch(stop or (_WATCH.get() or Watch()).stop), time.perf_counter()
    token = _WATCH.set(watch)
    try:
        yield watch
    finally:
        watch.seconds = time.perf_counter() - begin
        _WATCH.reset(token)


def seed_keys(key: Array, seeds: int | Sequence[int] | np.ndarray) -> Array:
    """A key for each of `seeds` (or the first so many), whatever its neighbours are."""
    numbers = np.arange(seeds) if isinstance(seeds, int) else np.asarray(seeds)
    return jax.vmap(jax.random.fold_in, (None, 0))(key, numbers)


def sweep(
    fn: Callable[..., PyTree],
    xs: tuple[PyTree, ...],
    *shared: PyTree,
    chunk_size: int | None = None,
    label: str | None = None,
    fused: bool | None = None,
    brief: bool = False,
    **static: Any,
) -> PyTree:
    """`fn(*x, *shared, **static)` for each `x` along the leading axis of `xs`, stacked.

    Every local device (or the one of `jax.default_device`) vmaps `chunk_size` items at a time, or
    fewer if they would not fit its memory, and the result does not depend on that. The default
    suits whole fits: one at a time on a CPU, whose cache they would share, else all at once. The
    program is compiled once for each `fn`, however many items there are. `fused` lets a CPU sum
    with YNNPACK, which is quick on attention and slow on short sums. Studies that are `watched`
    have many of those, so by default they go without. A device that holds only padding leaves its
    core to the others, unless `fn` is too `brief` to repay compiling that branch.
    """
    count, mesh, watch = len(jax.tree.leaves(xs)[0]), _mesh(), _WATCH.get()
    run, shared = _compiled(not watch if fused is None else fused), replicate(shared)

    def block(begin: int, chunk: int) -> tuple:
        # The last block repeats its last item, so that every block has one shape.
        places = np.arange(begin, begin + chunk * mesh.size)
        items = take(xs, np.minimum(places, count - 1))
        busy = None if brief or mesh.size == 1 else places[::chunk] < count
        return fn, tuple(static.items()), mesh, items, busy, shared

    chunk = chunk_size or (1 if on_cpu() else -(-count // mesh.size))
    while not on_cpu() and chunk >= 4 * max(count / mesh.size, _SMALL_CHUNK):
        chunk //= 4  # less padding, in few shapes, since each is compiled
    while chunk > 1 or watch:
        # XLA plans a program's memory as it compiles, and the calls below reuse that program.
        plan = run.lower(*block(0, chunk)).compile().memory_analysis()
        needed = plan.output_size_in_bytes + plan.temp_size_in_bytes
        if chunk == 1 or needed <= _memory_budget():
            if watch:
                watch.peak_mb = max(watch.peak_mb, (needed + plan.argument_size_in_bytes) / 2**20)
            break
        chunk = max(1, min(chunk // 2, chunk * _memory_budget() // needed))
    results = []
    with progress(label, count) as bar:
        for begin in range(0, count, chunk * mesh.size):
            if watch and watch.stop.is_set():
                raise CancelledError
            results.append(take(jax.device_get(run(*block(begin, chunk))), slice(count - begin)))
            bar.update(min(chunk * mesh.size, count - begin))
    return jax.tree.map(lambda *parts: np.concatenate(parts), *results)


def over_seeds(
    fn: Callable[..., PyTree], key: Array, seeds: int, *args: PyTree, chunk_size: int | None = None
) -> PyTree:
    """`fn(seed_key, *args)` for each seed, stacked as `[seeds, ...]`."""
    return sweep(fn, (seed_keys(key, seeds),), *args, chunk_size=chunk_size)


def devices() -> list[Any]:
    """Every local device, or the one that `jax.default_device` has chosen."""
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    return [chosen] if isinstance(chosen, jax.Device) else jax.local_devices()


def student_chunk() -> int:
    """The `chunk_size` for light work, such as one student's episode."""
    return 64 if on_cpu() else 4096


def replicate(tree: PyTree) -> PyTree:
    """Puts `tree` on every local device. Calling it again on the result costs nothing."""
    return jax.device_put(tree, NamedSharding(_mesh(), PartitionSpec()))


def progress(label: str | None, total: int) -> tqdm:
    """A progress bar, hidden when it has no label."""
    return tqdm(
        desc=label,
        total=total,
        disable=label is None,
        mininterval=1,
        bar_format="{desc}: {percentage:3.0f}%|{bar:20}| {n}/{total} [{elapsed}<{remaining}]",
    )


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def _mesh() -> Mesh:
    return Mesh(np.array(devices()), ("items",))


def _memory_budget() -> int:
    """The bytes that one device may spend on a chunk, besides what all items share."""
    # The other half holds the shared data, and any program that runs beside this one.
    return CPU_BUDGET if on_cpu() else devices()[0].memory_stats()["bytes_limit"] // 2


@functools.cache
def _compiled(fused: bool) -> Any:
    # On a CPU, the higher levels add half again to compilation and nothing to speed.
    cpu = {"xla_backend_optimization_level": 1, "xla_cpu_prefer_vector_width": 512}
    options: dict[str, Any] = cpu if on_cpu() else {}
    if options:
        # Never its products: their scratch space fragments the heap, by megabytes for each update.
        kinds = "LIBRARY_FUSION_TYPE_REDUCE" if fused else ""
        options["xla_cpu_experimental_ynn_fusion_type"] = kinds
    return jax.jit(_run_block, static_argnums=(0, 1, 2), compiler_options=options or None)


def _run_block(
    fn: Callable[..., PyTree],
    static: tuple[tuple[str, Any], ...],
    mesh: Mesh,
    xs: PyTree,
    busy: Array,
    shared: PyTree,
) -> PyTree:
    @jax.jit  # so that it is traced once, for its shapes and for its work
    def chunk(xs: PyTree, shared: PyTree) -> PyTree:
        def one(x: PyTree) -> PyTree:
            return fn(*x, *shared, **dict(static))

        if len(jax.tree.leaves(xs)[0]) > 1:
            return jax.vmap(one)(xs)
        # A batch axis of 1 would still send XLA to its slower batched kernels.
        return jax.tree.map(lambda leaf: jnp.expand_dims(leaf, 0), one(take(xs, 0)))

    def on_device(xs: PyTree, busy: Array, shared: PyTree) -> PyTree:
        if busy is None:
            return chunk(xs, shared)
        idle = jax.tree.map(jnp.zeros_like, chunk.eval_shape(xs, shared))
        return jax.lax.cond(busy[0], chunk, lambda *_: idle, xs, shared)

    split, whole = PartitionSpec("items"), PartitionSpec()
    return jax.shard_map(
        on_device, mesh=mesh, in_specs=(split, split, whole), out_specs=split, check_vma=False
    )(xs, busy, shared)
