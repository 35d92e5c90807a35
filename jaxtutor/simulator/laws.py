"""Two more families of generated students, which learn by other laws than `Students`.

| Law | Practice teaches most | A prerequisite | Forgetting |
|---|---|---|---|
| `Students` | What is least known | Speeds learning | Exponential |
| `Zone` | At an even chance, and when right | Passes on what was learned of it | None |
| `Spacing` | After a pause | Limits what the student can show | A power law |
"""

import jax.numpy as jnp

from jaxtutor.base import Array
from jaxtutor.simulator.students import Mind, Students


class Zone(Students):
    """Students who learn only from exercises near their level. Knowledge has no upper bound."""

    forgetting: float = 0.0
    step_size: float = 0.5  # the most knowledge that one exercise adds, over `learning_rate`
    from_failure: float = 0.4  # what a wrong answer teaches, as a share of a right one
    carry: float = 0.4  # of the mean that was learned of a concept's prerequisites

    def knowledge(self, mind: Mind, concepts: Array | slice = slice(None)) -> Array:
        needs = jnp.asarray(self.course.prerequisites)[concepts]
        below = jnp.sum(self.retained(mind, needs), -1, where=needs >= 0)
        carried = self.carry * below / jnp.maximum(jnp.sum(needs >= 0, -1), 1)
        return super().knowledge(mind, concepts) + carried

    def lesson(self, mind: Mind, concept: Array, exercise: Array, correct: Array) -> Array:
        fit = jnp.exp(-(self.logit(mind, concept, exercise) ** 2) / 2)
        outcome = self.from_failure + (1 - self.from_failure) * correct
        return self.learning_rate * self.step_size * mind.speed * fit * outcome


class Spacing(Students):
    """Students who learn little from massed practice, and need every prerequisite to answer."""

    forgetting: float = 0.25  # the exponent of the power law
    memory_span: float = 20.0  # steps over which forgetting sets in
    massed: float = 0.25  # what an immediate repeat teaches, as a share of spaced practice
    pause: float = 3.0  # steps over which the rest comes back
    dependence: float = 0.4  # the share of knowledge that the weakest prerequisite can hold back

    def retained(self, mind: Mind, concepts: Array | slice) -> Array:
        idle = mind.clock - mind.practised[concepts]
        return mind.learned[concepts] * (1 + idle / self.memory_span) ** -self.forgetting

    def knowledge(self, mind: Mind, concepts: Array | slice = slice(None)) -> Array:
        held_back = self.dependence * (1 - self.readiness(mind, concepts))
        return super().knowledge(mind, concepts) * (1 - held_back)

    def lesson(self, mind: Mind, concept: Array, exercise: Array, correct: Array) -> Array:
        last = mind.practised[concept]
        rested = jnp.where(last > 0, -jnp.expm1((last - mind.clock) / self.pause), 1)
        effort = self.learning_rate * mind.speed * (self.massed + (1 - self.massed) * rested)
        return -jnp.expm1(-effort) * (1 - self.memory(mind, concept))
