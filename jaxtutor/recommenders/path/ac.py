"""AC (Konda and Tsitsiklis 1999): a stochastic policy over all concepts, and a learned baseline.

It has no graph, hierarchy or privileged input, so it is `Agent` as it stands.
"""

from jaxtutor.recommenders.path.agent import Agent


class AC(Agent):
    pass
