import flax.linen as nn
import jax
import numpy as np

from jaxtutor.nets.gru import gru_after


def test_gru_matches_flax_and_resets():
    rng = np.random.default_rng(0)
    weights, inputs = rng.normal(size=(4, 12)), rng.normal(size=(6, 2, 12))
    keep = np.ones((6, 2, 1))
    keep[3, 0] = 0
    params = {}
    for gate, outer, inner in zip(
        "rzn", np.split(np.eye(12), 3, 1), np.split(weights, 3, 1), strict=True
    ):
        params[f"i{gate}"] = {"kernel": outer, "bias": np.zeros(4)}
        params[f"h{gate}"] = {"kernel": inner}
    params["hn"]["bias"] = np.zeros(4)
    step, hidden = jax.jit(nn.GRUCell(4).apply), np.zeros((2, 4))
    for t, found in enumerate(np.asarray(jax.jit(gru_after)(weights, inputs, keep))):
        hidden = np.asarray(step({"params": params}, hidden * keep[t], inputs[t])[0])
        np.testing.assert_allclose(found, hidden, atol=1e-5)
