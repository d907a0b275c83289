"""The public datasets that ship with the package. datasets/README.md has their columns and licences in full."""

from dataclasses import dataclass

import numpy as np

from biomedpy._utils.files import bundled_folder
from biomedpy._utils.notes import Note
from biomedpy.data.table import Feature, Table
from biomedpy.errors import InputError, suggest
from biomedpy.outcomes.classes import Classes


@dataclass(frozen=True)
class Bundled:
    description: str
    credit: str
    files: tuple[str, ...]
    columns: str  # in the file's order; "id" is left out, and "label" is the label
    classes: tuple[str, ...]  # as the file spells them; of two, the second is positive
    traps: tuple[Note, ...] = ()  # shown by `biomedpy data`
    notes: tuple[Note, ...] = ()  # too grave to miss, so shown on every use
    categorical: tuple[str, ...] = ()


_NUCLEUS = "radius texture perimeter area smoothness compactness concavity concave_points symmetry fractal_dimension"

BUNDLED: dict[str, Bundled] = {
    "haber": Bundled(
        "Death within five years of breast cancer surgery",
        "S. J. Haberman (1976); donated by Tjen-Sien Lim",
        ("haberman.data",),
        "age operation_year positive_nodes label",
        ("1", "2"),
    ),
    "liver": Bundled(
        "BUPA blood tests and drinking; the label is not a diagnosis",
        "BUPA Medical Research Ltd; donated by Richard S. Forsyth",
        ("bupa.data",),
        "mcv alkphos sgpt sgot gammagt drinks label",
        ("1", "2"),
        notes=(
            Note(
                "label-is-no-diagnosis",
                "The label is not a diagnosis, only the donors' train/test selector, "
                "so its AUC means nothing clinically.",
            ),
        ),
    ),
    "mmass": Bundled(
        "Malignancy of masses seen in mammograms",
        "R. Schulz-Wendtland; donated by Matthias Elter (Medical Physics 34(11), 2007)",
        ("mammographic_masses.data",),
        "bi_rads age shape margin density label",
        ("0", "1"),
        traps=(
            Note(
                "expert-assessment",
                "bi_rads is the radiologist's own assessment, and includes the impossible score 55.",
            ),
            Note("codes-as-numbers", "shape and margin are codes for categories, read here as numbers."),
        ),
    ),
    "pimadiab": Bundled(
        "Diabetes in Pima women",
        "US National Institute of Diabetes and Digestive and Kidney Diseases; donated by Vincent Sigillito",
        ("pima-indians-diabetes.data",),
        "pregnancies glucose diastolic_pressure skinfold insulin bmi pedigree age label",
        ("0", "1"),
        traps=(
            Note(
                "zeros-for-missing",
                "Zeros from glucose to bmi stand for measurements never made. They are kept as zeros.",
            ),
        ),
    ),
    "spectf": Bundled(
        "Abnormal cardiac SPECT: 22 regions at rest and under stress",
        "K. J. Cios, L. A. Kurgan and L. S. Goodenday (2001)",
        ("SPECTF.train", "SPECTF.test"),
        "label " + " ".join(f"F{region}{state}" for region in range(1, 23) for state in "RS"),
        ("0", "1"),
        traps=(Note("joined-files", "Two files are joined: half of the first is abnormal, and 92% of the second."),),
    ),
    "wdbc": Bundled(
        "Breast cancer, from the shapes of cell nuclei in aspirates",
        "W. H. Wolberg, W. N. Street and O. L. Mangasarian (1995)",
        ("wdbc.data",),
        "id label " + " ".join(f"{name}_{kind}" for kind in ("mean", "se", "worst") for name in _NUCLEUS.split()),
        ("B", "M"),
    ),
    "wisconsin": Bundled(
        "Breast cancer, from nine cytology grades",
        "W. H. Wolberg, University of Wisconsin Hospitals, Madison; donated by O. L. Mangasarian",
        ("breast-cancer-wisconsin.data",),
        "id clump_thickness size_uniformity shape_uniformity adhesion epithelial_size bare_nuclei chromatin nucleoli "
        "mitoses label",
        ("2", "4"),
        traps=(
            Note(
                "repeated-samples",
                "The 699 rows have 645 different sample numbers. Splits here treat the rows as independent.",
            ),
        ),
    ),
    "thyroid": Bundled(
        "Normal (1), overactive (2) or underactive (3) thyroid",
        "donated by S. Aeberhard (1992)",
        ("new-thyroid.data",),
        "label t3_resin_uptake t4 t3 basal_tsh tsh_change",
        ("1", "2", "3"),
    ),
    "cleveland": Bundled(
        "Heart disease of any grade",
        "Robert Detrano, Cleveland Clinic Foundation (name him in publications); donated by David W. Aha",
        ("processed.cleveland.data",),
        "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal label",
        ("0", "1 or 2 or 3 or 4"),
        categorical=("cp", "restecg", "slope", "thal"),
    ),
    "mammography": Bundled(
        "Calcifications in mammograms, 2.3% positive",
        "Woods, Doss, Bowyer, Solka, Priebe and Kegelmeyer (1993)",
        ("mammography.csv",),
        " ".join(f"feature_{number}" for number in range(1, 7)) + " label",
        ("-1", "1"),
        traps=(Note("tied-rows", "3,329 rows are identical, so any model's scores have many ties."),),
    ),
}


def load_bundled(name: str) -> Table:
    """The files are known to be clean, so this skips the general reader and its imports."""
    if name not in BUNDLED:
        raise InputError(f'"{name}" is not a bundled dataset. {suggest(name, BUNDLED)}')
    about = BUNDLED[name]
    folder = bundled_folder("datasets")
    lines = [line for file in about.files for line in (folder / file).read_text("ascii").splitlines()]
    columns = dict(zip(about.columns.split(), zip(*(line.split(",") for line in lines), strict=True), strict=True))
    columns.pop("id", None)
    codes = {label: code for code, labels in enumerate(about.classes) for label in labels.split(" or ")}
    labels = np.array([codes[label.strip("' ")] for label in columns.pop("label")], dtype=np.int32)

    values = np.array([[np.nan if cell == "?" else float(cell) for cell in cells] for cells in columns.values()])
    features = []
    for column, row in zip(columns, values, strict=True):
        levels = None
        if column in about.categorical:
            distinct, row[~np.isnan(row)] = np.unique(row[~np.isnan(row)], return_inverse=True)
            levels = tuple(f"{level:g}" for level in distinct)
        features.append(Feature(column, levels))
    row_numbers = np.arange(1, len(lines) + 1, dtype=np.int32)
    return Table(name, tuple(features), values.T.copy(), Classes(labels, about.classes), row_numbers, notes=about.notes)
