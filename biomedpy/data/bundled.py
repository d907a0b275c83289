"""The public datasets that ship with the package. datasets/README.md has their columns and licences in full."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from biomedpy._utils.files import bundled_folder
from biomedpy._utils.notes import Note, Severity
from biomedpy.data.table import Feature, Table
from biomedpy.errors import InputError, suggest
from biomedpy.outcomes.classes import Classes


@dataclass(frozen=True)
class Bundled:
    description: str
    credit: str
    files: tuple[str, ...]
    columns: str  # in the file's order; "id" is left out, and "label" is the label
    classes: tuple[str, ...]  # the file's labels, with " or " between merged ones; of two, the second is positive
    traps: tuple[Note, ...] = ()  # shown by `biomedpy data`
    notes: tuple[Note, ...] = ()  # limits of every result, so shown on every use
    categorical: tuple[str, ...] = ()


def _trap(code: str, text: str) -> Note:
    """The table is read as published, so nothing is done about it."""
    return Note(code, text, Severity.REMARK)


_NUCLEUS = "radius texture perimeter area smoothness compactness concavity concave_points symmetry fractal_dimension"
_WDBC_FEATURES = " ".join(f"{name}_{summary}" for summary in ("mean", "se", "worst") for name in _NUCLEUS.split())
_SPECTF_FEATURES = " ".join(f"F{region}{state}" for region in range(1, 23) for state in "RS")  # rest and stress

BUNDLED: dict[str, Bundled] = {
    "haber": Bundled(
        description="Death within five years of breast cancer surgery",
        credit="S. J. Haberman (1976); donated by Tjen-Sien Lim",
        files=("haberman.data",),
        columns="age operation_year positive_nodes label",
        classes=("1", "2"),
    ),
    "liver": Bundled(
        description="BUPA blood tests and drinking; the label is not a diagnosis",
        credit="BUPA Medical Research Ltd; donated by Richard S. Forsyth",
        files=("bupa.data",),
        columns="mcv alkphos sgpt sgot gammagt drinks label",
        classes=("1", "2"),
        notes=(
            Note(
                "label-is-no-diagnosis",
                "The label is not a diagnosis, only the donors' train/test selector, "
                "so its AUC means nothing clinically.",
            ),
        ),
    ),
    "mmass": Bundled(
        description="Malignancy of masses seen in mammograms",
        credit="R. Schulz-Wendtland; donated by Matthias Elter (Medical Physics 34(11), 2007)",
        files=("mammographic_masses.data",),
        columns="bi_rads age shape margin density label",
        classes=("0", "1"),
        traps=(
            _trap(
                "expert-assessment",
                "bi_rads is the radiologist's own assessment, and includes the impossible score 55.",
            ),
            _trap("codes-as-numbers", "shape and margin are codes for categories, read here as numbers."),
        ),
    ),
    "pimadiab": Bundled(
        description="Diabetes in Pima women",
        credit="US National Institute of Diabetes and Digestive and Kidney Diseases; donated by Vincent Sigillito",
        files=("pima-indians-diabetes.data",),
        columns="pregnancies glucose diastolic_pressure skinfold insulin bmi pedigree age label",
        classes=("0", "1"),
        traps=(
            _trap(
                "zeros-for-missing",
                "Zeros from glucose to bmi stand for measurements never made. They are kept as zeros.",
            ),
        ),
    ),
    "spectf": Bundled(
        description="Abnormal cardiac SPECT: 22 regions at rest and under stress",
        credit="K. J. Cios, L. A. Kurgan and L. S. Goodenday (2001)",
        files=("SPECTF.train", "SPECTF.test"),
        columns=f"label {_SPECTF_FEATURES}",
        classes=("0", "1"),
        traps=(_trap("joined-files", "Two files are joined: half of the first is abnormal, and 92% of the second."),),
    ),
    "wdbc": Bundled(
        description="Breast cancer, from the shapes of cell nuclei in aspirates",
        credit="W. H. Wolberg, W. N. Street and O. L. Mangasarian (1995)",
        files=("wdbc.data",),
        columns=f"id label {_WDBC_FEATURES}",
        classes=("B", "M"),
    ),
    "wisconsin": Bundled(
        description="Breast cancer, from nine cytology grades",
        credit="W. H. Wolberg, University of Wisconsin Hospitals, Madison; donated by O. L. Mangasarian",
        files=("breast-cancer-wisconsin.data",),
        columns="id clump_thickness size_uniformity shape_uniformity adhesion epithelial_size bare_nuclei chromatin "
        "nucleoli mitoses label",
        classes=("2", "4"),
        traps=(
            _trap(
                "repeated-samples",
                "The 699 rows have 645 different sample numbers. Splits here treat the rows as independent.",
            ),
        ),
    ),
    "thyroid": Bundled(
        description="Normal (1), overactive (2) or underactive (3) thyroid",
        credit="donated by S. Aeberhard (1992)",
        files=("new-thyroid.data",),
        columns="label t3_resin_uptake t4 t3 basal_tsh tsh_change",
        classes=("1", "2", "3"),
    ),
    "cleveland": Bundled(
        description="Heart disease of any grade",
        credit="Robert Detrano, Cleveland Clinic Foundation (name him in publications); donated by David W. Aha",
        files=("processed.cleveland.data",),
        columns="age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal label",
        classes=("0", "1 or 2 or 3 or 4"),
        categorical=("cp", "restecg", "slope", "thal"),
    ),
    "mammography": Bundled(
        description="Calcifications in mammograms, 2.3% positive",
        credit="Woods, Doss, Bowyer, Solka, Priebe and Kegelmeyer (1993)",
        files=("mammography.csv",),
        columns="feature_1 feature_2 feature_3 feature_4 feature_5 feature_6 label",
        classes=("-1", "1"),
        traps=(_trap("tied-rows", "3,329 rows are identical, so any model's scores have many ties."),),
    ),
}


def load_bundled(name: str) -> Table:
    """The files are known to be clean, so this skips the general reader and its imports."""
    if name not in BUNDLED:
        raise InputError(f'"{name}" is not a bundled dataset. {suggest(name, BUNDLED)}')
    bundled = BUNDLED[name]
    columns = _read_columns(bundled)
    columns.pop("id", None)
    outcome = _read_classes(columns.pop("label"), bundled.classes)

    features = []
    values = []
    for column, cells in columns.items():
        numbers = np.array([np.nan if cell == "?" else float(cell) for cell in cells])
        levels = None
        if column in bundled.categorical:
            levels, numbers = _as_categories(numbers)
        features.append(Feature(column, levels))
        values.append(numbers)
    row_numbers = np.arange(1, len(outcome) + 1, dtype=np.int32)
    return Table(name, tuple(features), np.column_stack(values), outcome, row_numbers, notes=bundled.notes)


def _read_columns(bundled: Bundled) -> dict[str, tuple[str, ...]]:
    folder = bundled_folder("datasets")
    lines = [line for file in bundled.files for line in (folder / file).read_text("ascii").splitlines()]
    rows = [line.split(",") for line in lines]
    columns = zip(*rows, strict=True)
    return dict(zip(bundled.columns.split(), columns, strict=True))


def _read_classes(cells: tuple[str, ...], classes: tuple[str, ...]) -> Classes:
    class_of = {label: code for code, name in enumerate(classes) for label in name.split(" or ")}
    labels = np.array([class_of[cell.strip("' ")] for cell in cells], dtype=np.int32)
    return Classes(labels, classes)


def _as_categories(numbers: NDArray[np.float64]) -> tuple[tuple[str, ...], NDArray[np.float64]]:
    """The levels, and each row's index among them or NaN."""
    present = ~np.isnan(numbers)
    distinct, indices = np.unique(numbers[present], return_inverse=True)
    codes = np.full(len(numbers), np.nan)
    codes[present] = indices
    return tuple(f"{level:g}" for level in distinct), codes
