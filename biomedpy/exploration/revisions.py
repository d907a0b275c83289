"""Corrections to an engine or a preparation give its trials new ids, so that exploring again trains just those.

A revision is the number of corrections so far. Revision 0 adds nothing to an id.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from biomedpy._utils.notes import Note
from biomedpy.engines import ENGINES
from biomedpy.prepare.corrections import CORRECTIONS, balancing_step, preparation_steps
from biomedpy.store.reader import StoredRun

_ENGINE, _BALANCING, _PREPARATION = "_revision", "_balancing_revision", "_preparation_revisions"

# All that `corrections_since` asks of a stored recipe.
REVISED_SETTINGS = ("algorithm", "scale", "screen", "select", "gaps", "balance", _ENGINE, _BALANCING, _PREPARATION)


def current_revisions(settings: Mapping[str, Any]) -> dict[str, Any]:
    """What to add to a recipe's flat settings."""
    revisions = {
        _ENGINE: len(ENGINES[settings["algorithm"]].corrections),
        _BALANCING: len(CORRECTIONS.get(balancing_step(settings), ())),
        _PREPARATION: [(step, len(CORRECTIONS[step])) for step in preparation_steps(settings) if step in CORRECTIONS],
    }
    return {name: revision for name, revision in revisions.items() if revision}


def corrections_since(recipes: Iterable[Mapping[str, Any]]) -> list[str]:
    """A sentence for each correction that some of these stored recipes lack."""
    sentences = []
    for settings in recipes:
        algorithm, balancing = settings["algorithm"], balancing_step(settings)
        engine_corrections = ENGINES[algorithm].corrections if algorithm in ENGINES else ()
        lacking = {algorithm: engine_corrections[settings.get(_ENGINE) or 0 :]}
        stored = dict(settings.get(_PREPARATION) or ()) | {balancing: settings.get(_BALANCING) or 0}
        for step in (*preparation_steps(settings), balancing):
            lacking[step] = CORRECTIONS.get(step, ())[stored.get(step, 0) :]
        sentences += [f"{name} has changed: {reason}." for name, reasons in lacking.items() for reason in reasons]
    return list(dict.fromkeys(sentences))


def outdated_notes(run: StoredRun) -> list[Note]:
    """The corrections that came after a run's trials."""
    return [
        Note("outdated-trials", f"Since this run was trained, {sentence} `biomedpy explore` trains those trials again.")
        for sentence in corrections_since(run.distinct_settings(REVISED_SETTINGS))
    ]
