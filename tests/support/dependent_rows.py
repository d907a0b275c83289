"""Tables of pure noise whose rows may belong together."""

import numpy as np
import pandas as pd

from biomedpy._utils.notes import Severity
from biomedpy.data.load import inspect_table, load_table
from biomedpy.data.options import TableOptions

GROUPING = ("copied-rows", "near-copies", "repeated-id", "replicate-ids", "alike-subjects", "matched-sets")


def patients(count, each=1, spread=0.1, columns=8, seed=0):
    """A patient's rows follow each other, share a label, and differ by `spread`."""
    random = np.random.default_rng(seed)
    who = np.arange(count * each) // each
    values = random.normal(size=(count, columns))[who] + spread * random.normal(size=(len(who), columns))
    return pd.DataFrame(values.round(2)).add_prefix("m").assign(y=(random.permutation(count) % 2)[who])


def load(frame, test_file=None, **options):
    return load_table(frame, TableOptions.of("y", **options), test_file)


def findings(frame, **options):
    """The groupings and the refusals, each as (code, column)."""
    notes = inspect_table(frame, TableOptions.of("y", **options)).notes
    return [(note.code, note.column) for note in notes if note.code in GROUPING or note.severity == Severity.REFUSAL]


def remedy_of(frame, code, **options):
    """The caller's options, with those that the refusal offers."""
    (note,) = [note for note in inspect_table(frame, TableOptions.of("y", **options)).notes if note.code == code]
    return options | next(dict(remedy.options) for remedy in note.remedies if remedy.options)


def in_order(groups):
    """Numbered as they first appear."""
    return pd.factorize(np.asarray(groups))[0].tolist()


def inputs_of(table):
    return [feature.name for feature in table.features]
