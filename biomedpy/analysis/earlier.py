"""Configurations that a run trained before they were taken out of its exploration file."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from biomedpy.analysis.grid import spell
from biomedpy.store.database import reading
from biomedpy.store.reader import StoredRun
from biomedpy.store.records import HeldOut

_RECIPES = """
SELECT recipes.key, recipes.settings FROM recipes WHERE position IS NULL AND :count = (
    SELECT count(*) FROM json_each(:splits) AS wanted CROSS JOIN trials
    WHERE trials.split = wanted.value AND trials.recipe = recipes.key AND status = 'ok'
) ORDER BY recipes.id
"""


def earlier_recipes(folder: Path, splits: Sequence[str], contest: Mapping[str, Any]) -> list[list[tuple[int, int]]]:
    """The store's keys of each such configuration that has all of `splits`, and agrees with the contest's keys."""
    with reading(folder) as connection:
        query = "SELECT key FROM splits WHERE id IN (SELECT value FROM json_each(?)) ORDER BY key"
        keys = [key for (key,) in connection.execute(query, [json.dumps(list(splits))])]
        recipes = connection.execute(_RECIPES, {"count": len(keys), "splits": json.dumps(keys)}).fetchall()
    return [
        [(split, recipe) for split in keys]
        for recipe, settings in recipes
        if all(spell(value) == spell(contest[name]) for name, value in json.loads(settings).items() if name in contest)
    ]


def earlier_held_out(run: StoredRun, configurations: list[list[tuple[int, int]]]) -> Iterator[list[HeldOut] | None]:
    for keys in configurations:
        tested = [trial.test for trial in run.trials_at(keys) if trial and trial.test]
        yield tested if len(tested) == len(keys) else None
