"""Fits many runs at once from the host, with a progress bar, and spares those that are done."""

from collections.abc import Iterator, Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from jaxtutor.base import Array, Metrics, PyTree, take
from jaxtutor.errors import FitError
from jaxtutor.learning.loop import Learner, TrainState, advance, start
from jaxtutor.learning.sweep import on_cpu, progress, replicate, sweep


def fit_runs(
    keys: Array,
    learner: Learner,
    data: PyTree,
    num_steps: int,
    *,
    stage: str | None,
    names: Sequence[str],
    varying: Mapping[str, PyTree] | None = None,
    stride: int | None = None,
    fused: bool = True,
) -> Iterator[tuple[TrainState, Metrics]]:
    """`jax.vmap(fit)` over `keys` `[R]`, yielded after every `stride` steps.

    By default an accelerator takes all steps in one call. A CPU takes one at a time, so that the
    runs that go on are dealt to its cores anew. `varying` gives each run its own value, `[R, ...]`,
    of some fields of `data`. Metrics are `[R, num_steps]`, and NaN after a run has stopped. A loss
    that is not finite raises a `FitError` that names the `stage` and the run. `fused` is `sweep`'s.
    """
    data, runs = replicate(data), (keys, dict(varying or {}))
    stride = stride or (1 if on_cpu() else num_steps)
    history: dict[str, np.ndarray] = {}
    with progress(stage, num_steps) as bar:
        states = sweep(_start, runs, learner, data, brief=True)
        for begin in range(0, num_steps, stride):
            active, count = np.flatnonzero(~states.done), min(stride, num_steps - begin)
            if not len(active):
                bar.total = begin
                break
            inputs = take((*runs, states), active)
            after, metrics = sweep(_steps, inputs, learner, data, fused=fused, count=count)
            for old, new in zip(jax.tree.leaves(states), jax.tree.leaves(after), strict=True):
                old[active] = new
            for name, values in metrics.items():
                history.setdefault(name, np.full((len(keys), num_steps), np.nan, np.float32))
                history[name][active, begin : begin + count] = values
            for run in active[~np.isfinite(history["loss"][active, after.step - 1])]:
                raise FitError(
                    f"{stage or 'Training'}: the loss of {names[run]} is not finite at epoch "
                    f"{states.step[run]}. Lower this stage's learning rate with --set."
                )
            bar.update(count)
            yield states, history


def _start(key: Array, own: Mapping[str, PyTree], learner: Learner, data: PyTree) -> TrainState:
    return start(key, learner, data.replace(**own) if own else data)


def _steps(
    key: Array,
    own: Mapping[str, PyTree],
    state: TrainState,
    learner: Learner,
    data: PyTree,
    count: int,
) -> tuple[TrainState, Metrics]:
    """Up to `count` steps: fewer if the run is done, or its loss is not finite."""
    data = data.replace(**own) if own else data

    @jax.jit  # so that it is traced once, for its shapes and for its work
    def step(state: TrainState) -> tuple[TrainState, Metrics]:
        return advance(key, learner, data, state)

    def goes_on(carry: PyTree) -> Array:
        taken, state, history = carry
        sound = (taken == 0) | jnp.isfinite(history["loss"][taken - 1])
        return (taken < count) & ~state.done & sound

    def record(carry: PyTree) -> PyTree:
        taken, state, history = carry
        state, metrics = step(state)
        history = {name: history[name].at[taken].set(metrics[name]) for name in history}
        return taken + 1, state, history

    history = {name: jnp.full(count, np.nan, np.float32) for name in step.eval_shape(state)[1]}
    return jax.lax.while_loop(goes_on, record, (0, state, history))[1:]
