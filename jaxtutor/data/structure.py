"""What is known about concepts and exercises apart from the answers, keyed by their ids."""

import dataclasses
from typing import Any

import numpy as np

from jaxtutor.data.graphs import acyclic


@dataclasses.dataclass
class Structure:
    q_matrix: dict[str, list[str]] | None = None  # exercise to concepts; replaces the log's own
    concept_names: dict[str, str] = dataclasses.field(default_factory=dict)
    exercise_names: dict[str, str] = dataclasses.field(default_factory=dict)
    paths: dict[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)  # root first
    prerequisites: list[tuple[str, str]] | None = None  # (earlier, later)
    similarity: dict[tuple[str, str], float] = dataclasses.field(default_factory=dict)

    def fields(
        self, concept_ids: np.ndarray, exercise_ids: np.ndarray, notes: dict[str, int]
    ) -> dict[str, Any]:
        """The matching fields of a `Dataset`. Adds what it leaves out to `notes`."""
        index = {concept: position for position, concept in enumerate(concept_ids)}
        fields: dict[str, Any] = {
            "concept_names": _names(self.concept_names, concept_ids),
            "exercise_names": _names(self.exercise_names, exercise_ids),
        }
        paths = [self.paths.get(concept, ()) for concept in concept_ids]
        if any(paths):
            groups: dict[tuple[str, ...] | int, int] = {}
            parents = [groups.setdefault(path or c, len(groups)) for c, path in enumerate(paths)]
            fields["parents"] = np.array(parents, np.int32)
            fields["concept_paths"] = np.fromiter(paths, object)
            notes["concepts with no parent, each its own neighbourhood"] = paths.count(())
        if self.prerequisites is not None:
            fields["prerequisites"] = _prerequisites(self.prerequisites, index, notes)
        rated = {pair: r for pair, r in self.similarity.items() if index.keys() >= set(pair)}
        if rated:
            fields["similar"] = np.array([(index[a], index[b]) for a, b in rated], np.int32)
            fields["similarity"] = np.array(list(rated.values()), np.float32)
        return fields


def ancestors(parent_of: dict[str, str], node: str) -> tuple[str, ...]:
    """The nodes above `node`, root first. A loop ends the walk."""
    path = {node: None}
    while (node := parent_of.get(node, "")) and node not in path:
        path[node] = None
    return tuple(path)[:0:-1]


def _names(names: dict[str, str], ids: np.ndarray) -> np.ndarray | None:
    return np.array([names.get(key) or key for key in ids], object) if names else None


def _prerequisites(
    pairs: list[tuple[str, str]], index: dict[str, int], notes: dict[str, int]
) -> np.ndarray:
    distinct = list(dict.fromkeys(pairs))
    known = [(a, b) for a, b in distinct if a in index and b in index]
    notes["prerequisites dropped: repeated"] = len(pairs) - len(distinct)
    notes["prerequisites dropped: a concept has no answers"] = len(distinct) - len(known)
    edges = np.array([(index[a], index[b]) for a, b in known], np.int32).reshape(-1, 2)
    kept = acyclic(edges)
    cut = [" -> ".join(known[edge]) for edge in np.flatnonzero(~kept)]
    shown = ", ".join(cut[:10]) + (", ..." if len(cut) > 10 else "")
    notes[f"prerequisites dropped to break a cycle: {shown}"] = len(cut)
    return edges[kept]
