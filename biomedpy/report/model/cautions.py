"""Why to distrust a model or its estimate, as notes."""

from biomedpy._utils.disclosure import FEWEST_PATIENTS
from biomedpy._utils.notes import Note, Severity
from biomedpy._utils.text import counted
from biomedpy.data.quoting import condensed
from biomedpy.ensemble.assessed import AssessedModel
from biomedpy.ensemble.external import ExternalValidation
from biomedpy.evaluation.assessment import Assessment
from biomedpy.evaluation.left_out_sites import Sites
from biomedpy.report.model.estimates import TITLES, measures_of, with_interval
from biomedpy.roc import Accuracy, Estimate
from biomedpy.roc._chosen import most_deliverable
from biomedpy.stats.auc import FEWEST_GROUPS
from biomedpy.stats.calibration import FEW_EVENTS
from biomedpy.stats.undefined import Undefined

_TOLERATED = {"calibration_slope": (2 / 3, 3 / 2), "observed_expected": (4 / 5, 5 / 4)}
_NEARLY_RIGHT_SLOPES = (0.95, 1.05)
_FEW_CASES = 20  # of a class
_MOST_ALIKE = 3  # notes of one kind


def all_notes(model: AssessedModel) -> list[Note]:
    """For JSON, which has no answer for some of them to stand in."""
    notes = few_groups(model.assessment)
    if model.external:
        notes += miscalibration(model.external)
    return [*notes, *cautions(model), *model.table_notes]


def grave_notes(model: AssessedModel) -> list[Note]:
    """Those on the table that stand beside the estimate."""
    return [note for note in model.table_notes if note.severity == Severity.GRAVE]


def actions(model: AssessedModel) -> list[Note]:
    """What was done to the table, and to a test file."""
    return condensed([note for note in model.table_notes if note.severity == Severity.ACTION])


def limits(model: AssessedModel) -> list[Note]:
    """Those that the table sets to the result, such as by having few events."""
    return [note for note in model.table_notes if note.severity == Severity.WARNING]


def cautions(model: AssessedModel) -> list[Note]:
    """On the model and its estimate, beyond what the answer says."""
    assessment = model.assessment
    notes = [*model.run_notes, *_few_cases(assessment, "held-out")]
    if assessment.sites:
        notes += _site_notes(assessment.sites)
    if isinstance(assessment.brier, Undefined):
        text = f"At new sites, some estimates are left out, because {assessment.brier.reason}."
        notes.append(Note("selected-sites", text))
    if model.is_binary and _calls_one_class(model.as_saved.accuracies[0]):
        text = "The threshold gave every held-out row the same class, so use the probabilities alone."
        notes.append(Note("one-class-predicted", text))
    notes += _sensitivity_out_of_reach(model)
    if model.before_update:
        notes += _update_notes(model)
    if model.external:
        notes += _test_file_notes(model.external)
    return notes


def _sensitivity_out_of_reach(model: AssessedModel) -> list[Note]:
    most = most_deliverable(model.positive_patients)
    sensitivity = model.classifier.sensitivity
    if sensitivity is None or sensitivity <= most:
        return []
    text = (
        f"With {counted(model.positive_patients, 'positive patient')}, no threshold can promise a sensitivity of "
        f"{100 * sensitivity:g}%. This one lies below all of them, which gives about {most:.1%} on new cases."
    )
    return [Note("sensitivity-out-of-reach", text)]


def _update_notes(model: AssessedModel) -> list[Note]:
    assert model.parent
    notes = []
    slopes = [calibration.slope for calibration in model.assessment.calibrations]
    is_off = any(_lies_outside(slope, _NEARLY_RIGHT_SLOPES) for slope in slopes)
    if model.parent.method == "intercept" and is_off and model.assessment.beats_chance:
        text = "The calibration slope is still off, which an intercept cannot mend. Update it with `method` slope."
        notes.append(Note("slope-still-off", text))
    return notes


def few_groups(assessment: Assessment, opening: str = "There is") -> list[Note]:
    """Why nothing has an interval."""
    if not assessment.has_few_groups:
        return []
    assert assessment.groups
    fewest = min(count for count in assessment.groups if count > 0)
    rarest = assessment.groups.index(fewest)
    groups = counted(fewest, "group")
    text = (
        f'{opening} no interval, because "{assessment.stratum_names[rarest]}" occurs in only {groups}, and '
        f"an interval needs {FEWEST_GROUPS}. Check that `group` names the patient."
    )
    return [Note("too-few-groups", text)]


def miscalibration(external: ExternalValidation) -> list[Note]:
    """Of the first measure of calibration whose whole interval lies beyond what is tolerated."""
    for name, calibration in external.assessment.calibration_by_class.items():
        measures = measures_of(calibration)
        for key, tolerated in _TOLERATED.items():
            if _lies_outside(measures[key], tolerated):
                text = (
                    f'The probabilities of "{name}" are far off on the test file: {TITLES[key].lower()} is '
                    f"{with_interval(measures[key], 'z.2f')}, and should be 1. Check the units and the coding of its "
                    "columns. If they are right, its patients differ, and neither the probabilities nor the threshold "
                    "suit them."
                )
                return [Note("miscalibrated", text)]
    return []


def _lies_outside(estimate: Estimate | Undefined, tolerated: tuple[float, float]) -> bool:
    if isinstance(estimate, Undefined) or estimate.low is None or estimate.high is None:
        return False
    lowest, highest = tolerated
    return estimate.high < lowest or estimate.low > highest


def _calls_one_class(accuracy: Accuracy) -> bool:
    called_positive = accuracy.true_positives + accuracy.false_positives
    called_negative = accuracy.true_negatives + accuracy.false_negatives
    return called_positive == 0 or called_negative == 0


def _few_cases(assessment: Assessment, which: str) -> list[Note]:
    """The classes with few patients or, if there are none, those with few rows. `which` says what rows they are."""
    notes = []
    if assessment.groups and not assessment.has_few_groups:
        for name, count in zip(assessment.needed_counts, assessment.groups, strict=True):
            if 0 < count < _FEW_CASES:
                text = f'The {which} rows of "{name}" come from only {counted(count, "group")}'
                notes.append(Note("few-groups", f"{text}, so the estimates are rough."))
    if not notes:
        for name, count in assessment.needed_counts.items():
            if 0 < count < _FEW_CASES:
                rows = "row is" if count == 1 else "rows are"
                notes.append(Note("few-cases", f'Only {count} {which} {rows} "{name}", so the estimates are rough.'))
    return notes[:_MOST_ALIKE]


def _site_notes(sites: Sites) -> list[Note]:
    notes = []
    count = len(sites.by_name)
    if count < FEWEST_GROUPS:
        text = f"Only {count} sites were held out, so at new sites only the AUC has an interval, and it is rough."
        notes.append(Note("few-sites", text))
    if sites.pooled is None:
        text = "The AUC is the sites' plain mean: they cannot be pooled, as all have a perfect AUC or equal scores."
        notes.append(Note("sites-not-pooled", text))
    if any(site.auc is None for site in sites.by_name.values()):
        text = (
            f"A site of under {FEWEST_PATIENTS} patients is shown without its outcomes, and so is any count that "
            "would give them away."
        )
        notes.append(Note("small-sites", text, Severity.REMARK))
    return notes


def _test_file_notes(external: ExternalValidation) -> list[Note]:
    counts = external.assessment.needed_counts
    notes = _few_cases(external.assessment, "test-file")
    if not notes and any(0 < count < FEW_EVENTS for count in counts.values()):
        text = f"A class has under {FEW_EVENTS} rows in the test file, so its calibration is imprecise."
        notes.append(Note("imprecise-calibration", text))
    reasons = {}  # one for each measure, however many classes lack it
    for name, calibration in external.assessment.calibration_by_class.items():
        if counts.get(name) == 0:
            text = f'No row of the test file is "{name}", so that class has no AUC, recall or calibration slope there.'
            notes.append(Note("absent-class", text))
            continue
        for key, measure in measures_of(calibration).items():
            if isinstance(measure, Undefined):
                reasons[key] = measure.reason
    for key, reason in reasons.items():
        notes.append(Note("undefined-calibration", f"{TITLES[key]} is undefined, because {reason}."))
    return notes
