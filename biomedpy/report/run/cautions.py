"""What a reader must know before trusting a run's answer."""

from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import counted
from biomedpy.comparison.frames import distinct
from biomedpy.exploration.revisions import outdated_notes
from biomedpy.store.reader import StoredRun

_MAX_WARNINGS = 5


def grave_notes(run: StoredRun) -> list[Note]:
    """The findings on the data that cast doubt on every estimate, and so are part of the answer."""
    return [note for note in _dataset_notes(run) if note.severity == Severity.GRAVE]


def cautions(run: StoredRun) -> list[Note]:
    """All the others."""
    of_datasets = [note for note in _dataset_notes(run) if note.severity != Severity.GRAVE]
    return [*run.notes, *outdated_notes(run), *_trial_notes(run), *of_datasets]


def _trial_notes(run: StoredRun) -> list[Note]:
    notes = []
    total = run.counts["trials"]
    failed = run.counts["failed"]
    untrained = total - run.counts["done"] - failed
    if untrained > 0:
        text = f"The run is unfinished: {untrained:,} of {total:,} trials are still to train, so results may change."
        notes.append(Note("unfinished-run", text))
    if failed:
        commonest = next(iter(run.failures()))
        text = f"{failed:,} of {total:,} trials failed and are left out. Most said: {commonest}"
        notes.append(Note("failed-trials", text))
    warnings = run.results.groupby(["engine", "warning"], sort=False).size().nlargest(_MAX_WARNINGS)
    for (engine, warning), count in warnings.items():
        notes.append(Note("training-warning", f"{counted(count, 'trial')} of {engine}: {warning}"))
    return notes


def _dataset_notes(run: StoredRun) -> list[Note]:
    """Each opens with its dataset's name, once."""
    notes = []
    for dataset in run.provenance.datasets:
        for note in dataset.notes:
            notes.append(note if note.startswith(dataset.name) else note.reworded(f"{dataset.name}: {note}"))
    return distinct(notes)
