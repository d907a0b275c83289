"""How a table was understood, for a person to check."""

from typing import Any

import numpy as np

from biomedpy.data.table import Table


def summarise(table: Table) -> dict[str, Any]:
    features = []
    for feature, values in zip(table.features, table.values.T, strict=True):
        present = values[~np.isnan(values)]
        about: dict[str, Any] = {"name": feature.name, "kind": feature.kind, "missing": len(values) - len(present)}
        if feature.levels is None:
            about |= {"mean": float(present.mean()), "min": float(present.min()), "max": float(present.max())}
        else:
            about["levels"] = _counts(feature.levels, present.astype(np.int64))
        features.append(about)
    return {
        "rows": len(table.labels),
        "classes": _counts(table.classes, table.labels),
        "positive": table.classes[1] if len(table.classes) == 2 else None,
        "groups": None if table.groups is None else len(np.unique(table.groups)),
        "features": features,
        "warnings": list(table.notes),
    }


def _counts(names: tuple[str, ...], codes: np.ndarray) -> dict[str, int]:
    return dict(zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True))
