"""The page of `experiments.recommend`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from jaxtutor.report import page

_ROWS, _CONCEPTS = 50, 15


def render(record: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> str:
    shown = {name: table.drop(columns="dataset") for name, table in page.labelled(tables).items()}
    listed, unknown = shown["recommendations"], shown["unknown"]
    concepts = listed.groupby("concepts").agg(
        students=("student", "nunique"),
        exercises=("exercise", "nunique"),
        mean_p_correct=("p_correct", "mean"),
    )
    return page.render(
        "recommend.html",
        record,
        notes=notes(tables),
        about=shown["summary"].iloc[0],
        first=listed.head(_ROWS),
        concepts=concepts.nlargest(_CONCEPTS, "students").reset_index(),
        unknown=unknown.sort_values("answers", ascending=False).head(_ROWS),
    )


def notes(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """Who was served, and what the model did not know."""
    about = page.labelled(tables)["summary"].iloc[0]
    lines = [
        f"{about.dataset}: {len(tables['recommendations']):,} recommendations for "
        f"{about.students:,} students, by {about.method}.",
        f"Exercises unknown to the model: {about.unknown_exercises:,}.",
    ]
    if about.unknown_exercises:
        lines[-1] += (
            f" They have {about.answers_to_unknown_exercises:,} of the {about.answers:,} answers,"
            " which count for their concepts. They are not recommended until you train again."
        )
    if about.unknown_concepts:
        lines.append(
            f"Unknown concepts: {about.unknown_concepts:,}. Answers left out, since they have no "
            f"other concept: {about.answers_left_out:,}."
        )
    return lines
