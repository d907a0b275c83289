"""Before training: what can be explored, a first exploration for a table, and what one would cost."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from biomedpy._utils.outputs import check_output, writing
from biomedpy.data.load import load_table
from biomedpy.data.options import TableOptions
from biomedpy.data.verdict import announce
from biomedpy.engines import ENGINES
from biomedpy.errors import InputError
from biomedpy.exploration.plan import Plan
from biomedpy.exploration.reader import read_plan
from biomedpy.exploration.spaces import Sampled
from biomedpy.exploration.template import draft
from biomedpy.exploration.variants import Variant


def list_engines() -> dict[str, dict[str, Any]]:
    """The built-in engines.

    Returns:
        By each one's name, its `summary`, and its `settings`, each with a `default` and a line of `help`.

    Example:
        >>> import biomedpy
        >>> biomedpy.list_engines()["ffbp"]["settings"]["epochs"]
        {'default': 1000, 'help': 'the most epochs to train'}
    """
    return {
        name: {
            "summary": engine.summary,
            "settings": {key: {"default": each.default, "help": each.help} for key, each in engine.settings.items()},
        }
        for name, engine in ENGINES.items()
    }


def write_exploration(table: str | os.PathLike[str], out: str | os.PathLike[str], label: str, **options: Any) -> Path:
    """Writes a short exploration that suits a table, as `biomedpy init` does.

    Args:
        table: The table's file.
        out: The file to write. It must not exist.
        label: The column to predict.
        **options: How to read the table, as in `read_table`.

    Returns:
        The path of `out`.

    Example:
        >>> import biomedpy
        >>> "label: died" in biomedpy.write_exploration("patients.csv", "study.yaml", "died").read_text()
        True
    """
    out = Path(out)
    table_options = TableOptions.of(label, **options)
    loaded = load_table(table, table_options)
    text = draft(loaded, Path(table), table_options, out)
    if os.path.lexists(out):
        raise InputError(f"{out} already exists, and is left as it is. Choose another `out`.")
    check_output(out, [], lambda start: False, force=False)
    with writing(out) as partial:
        partial.write_text(text, encoding="utf-8")
    announce(Path(table).stem, loaded.notes)
    return out


def dry_run(
    exploration: str | os.PathLike[str] | Mapping[str, Any], cluster: str | os.PathLike[str] | None = None
) -> dict[str, Any]:
    """Checks an exploration and prices it, without training.

    Args:
        exploration: As in `explore`.
        cluster: A cluster file to check too.

    Returns:
        `name`, `configurations`, `trials` with the `inner_trials` among them, `estimated_cpu_seconds` and
        `estimated_bytes`; the values of the shared `settings`; each of the `engines` with its `trials`, `settings` and
        `configurations`, whether those were `sampled`, and whether they could be `priced`; and with `cluster`, the
        `job_script`.

    Example:
        >>> import biomedpy
        >>> biomedpy.dry_run("uci-annealing")["trials"]
        560
    """
    plan = read_plan(exploration)
    seconds, size = plan.estimate
    settings = plan.study_values() | {"repeats": [plan.repeats]}
    if plan.inner_folds:
        settings["inner_folds"] = [plan.inner_folds]
    found = {
        "name": plan.name,
        "configurations": plan.configurations,
        "trials": plan.trials,
        "inner_trials": plan.trials - plan.outer_trials,
        "estimated_cpu_seconds": round(seconds, 1),
        "estimated_bytes": round(size),
        "settings": settings,
        "engines": {variant.label: _describe_engine(plan, variant) for variant in plan.variants},
    }
    if cluster is not None:
        from biomedpy.execution.cluster.cluster_file import read_cluster_file
        from biomedpy.execution.cluster.jobs import job_script

        found["job_script"] = job_script(read_cluster_file(Path(cluster)))
    return found


def _describe_engine(plan: Plan, variant: Variant) -> dict[str, Any]:
    configurations = plan.variant_recipes(variant)
    splits = plan.trials // plan.recipe_count
    return {
        "trials": configurations * splits,
        "settings": variant.space.values,
        "configurations": configurations,
        "sampled": isinstance(variant.space, Sampled),
        "priced": variant.code is None,
    }
