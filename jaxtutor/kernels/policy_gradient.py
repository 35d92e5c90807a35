"""Returns and losses of policy-gradient methods, for one episode `[T]` or any steps `[...]`."""

import chex
import jax
import jax.numpy as jnp

Array = jax.Array


def lambda_returns(r_t: Array, discount_t: Array, v_t: Array, lambda_t: Array) -> Array:
    """`G_t = r_t + discount_t ((1 - lambda_t) v_t + lambda_t G_t+1)`, with 0 after the episode.

    All are `[T]`, and `v_t` is the value after step t. Less the value before it, this is the
    generalised advantage. A lambda of 1 passes over a step at which the agent does not decide.
    """
    chex.assert_rank(r_t, 1)
    chex.assert_equal_shape([r_t, discount_t, v_t, lambda_t])

    def step(later: Array, now: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, discount, value, mix = now
        total = reward + discount * ((1 - mix) * value + mix * later)
        return total, total

    return jax.lax.scan(step, jnp.float32(0), (r_t, discount_t, v_t, lambda_t), reverse=True)[1]


def masked_log_softmax(logits: Array, allowed: Array) -> Array:
    """Log-probabilities `[..., A]` among the `allowed` actions. The others get a finite -1e9."""
    return jax.nn.log_softmax(jnp.where(allowed, logits, -1e9))


def clipped_surrogate(log_ratio: Array, advantage: Array, clip: Array | float) -> Array:
    """PPO's loss `[...]`. At a `log_ratio` of 0 its gradient is the plain policy gradient."""
    ratio, advantage = jnp.exp(log_ratio), jax.lax.stop_gradient(advantage)
    return -jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * advantage)


def entropy(log_probs: Array) -> Array:
    """Of each distribution in `[..., A]`, as `[...]`."""
    return -jnp.sum(jnp.exp(log_probs) * log_probs, -1)
