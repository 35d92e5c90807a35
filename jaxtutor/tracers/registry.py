"""The shared models by name."""

from jaxtutor.tracers.akt import AKT
from jaxtutor.tracers.base import Trainable
from jaxtutor.tracers.das3h import DAS3H
from jaxtutor.tracers.dimkt import DIMKT
from jaxtutor.tracers.dkt import DKT
from jaxtutor.tracers.dkvmn import DKVMN
from jaxtutor.tracers.next_concept import NextConcept, NextConceptAttention
from jaxtutor.tracers.simplekt import SimpleKT

TRACERS: dict[str, Trainable] = {
    "dkt": DKT(),
    "akt": AKT(),
    "simplekt": SimpleKT(),
    "dkvmn": DKVMN(),
    "dimkt": DIMKT(),
    "das3h": DAS3H(),
}
MODELS: dict[str, Trainable] = TRACERS | {
    "sandbox": DKT(),  # in which path-level methods train
    "next_concept": NextConcept(),
    "next_concept_attention": NextConceptAttention(),
}
