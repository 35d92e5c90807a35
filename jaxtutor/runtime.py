"""Process-wide JAX settings. The commands apply them; a library user may."""

import gc
import os
from pathlib import Path

import jax

MAX_CPU_DEVICES = 8  # each holds a copy of the data
_MAPPING_LIMIT = Path("/proc/sys/vm/max_map_count")


def usable_cores() -> int:
    """The cores that this process may use, which a scheduler can make fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def use_all_cores() -> None:
    """Gives each CPU core its own JAX device, so that sweeps run one fit on each.

    That is much faster than splitting each small operation across cores. Call it before the first
    JAX computation. A count set through `JAX_NUM_CPU_DEVICES` is kept.
    """
    # LAPACK's threads would spin against the other devices: 20 times slower on a small matrix.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if jax.config.jax_num_cpu_devices < 1:  # type: ignore[attr-defined]
        jax.config.update("jax_num_cpu_devices", min(usable_cores(), MAX_CPU_DEVICES))


def share_accelerator() -> None:
    """Takes GPU memory as it is needed, where JAX would claim three quarters at its start."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def keep_compiled_programs(folder: Path) -> None:
    """Reuses compiled programs between runs, unless JAX already has a folder for them."""
    if not jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


def make_room_for_programs() -> None:
    """Forgets all compiled programs once the process has half the memory mappings it may have.

    A program for a CPU takes up to thousands, JAX keeps every one, and XLA aborts at Linux's limit.
    """
    if _MAPPING_LIMIT.exists() and memory_mappings() > int(_MAPPING_LIMIT.read_text()) // 2:
        jax.clear_caches()
        gc.collect()


def memory_mappings() -> int:
    """How many this process has, on Linux."""
    return Path("/proc/self/maps").read_bytes().count(b"\n")


def describe_device() -> str:
    """For example `2 x cpu` or `1 x NVIDIA H100`."""
    return f"{jax.local_device_count()} x {jax.local_devices()[0].device_kind}"
