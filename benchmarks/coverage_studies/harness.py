"""What all designs share: seeded studies, and a row of the table from their results."""

import tempfile
import zlib
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

import biomedpy

ALPHA = 0.05
HEADER = (
    "| Design | What is checked | Studies | Coverage | False alarms | Width | Bias | Power |\n"
    "| --- | --- | --- | --- | --- | --- | --- | --- |"
)


class Row(NamedTuple):
    """What does not apply is None."""

    checked: str
    studies: int  # that gave a result
    coverage: float | None = None
    false_alarms: float | None = None
    width: float | None = None  # the median of the 95% intervals'
    bias: float | None = None
    power: float | None = None

    def as_markdown(self, design):
        formats = {"coverage": ".1%", "false_alarms": ".1%", "width": ".3f", "bias": "+z.3f", "power": ".0%"}
        values = self._asdict()
        cells = ["" if values[name] is None else format(values[name], spec) for name, spec in formats.items()]
        return f"| {' | '.join([f'`{design}`', self.checked, f'{self.studies:,}', *cells])} |"


def generators(design, studies):
    """One for each study. It depends on the design's repr and the study's number alone."""
    return [np.random.default_rng([zlib.crc32(repr(design).encode()), study]) for study in range(studies)]


def interval_row(checked, truth, estimates, lows, highs):
    """The truth is one value, or each study's own. A study without an interval has NaN for its limits."""
    truth, estimates, lows, highs = np.broadcast_arrays(truth, estimates, lows, highs)
    has_interval = ~np.isnan(lows)
    is_covered = (lows <= truth) & (truth <= highs)
    return Row(
        checked,
        studies=int(has_interval.sum()),
        coverage=is_covered[has_interval].mean(),
        width=np.nanmedian(highs - lows),
        bias=np.nanmean(estimates - truth),
    )


def rejection_row(checked, null_p_values, widths, p_values_of_effect=None):
    """From studies in which the null is true, and perhaps from others with a real effect."""
    null_p_values = np.asarray(null_p_values)
    tested = null_p_values[~np.isnan(null_p_values)]
    power = None if p_values_of_effect is None else np.mean(np.asarray(p_values_of_effect) < ALPHA)
    return Row(checked, len(tested), false_alarms=np.mean(tested < ALPHA), width=np.nanmedian(widths), power=power)


@contextmanager
def explored(datasets, **sections):
    """One run, in which each study is a dataset: a dict without its name."""
    named = [{"name": f"study {number}"} | dataset for number, dataset in enumerate(datasets)]
    with tempfile.TemporaryDirectory() as folder:
        yield biomedpy.explore({"datasets": named} | sections, folder, progress=False)
