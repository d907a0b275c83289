"""What `explore --dry-run` prints."""

from typing import Any

from biomedpy._utils.text import duration

_MOST_VALUES = 14  # that are listed for a setting


def describe_grid(plan: dict[str, Any]) -> str:
    """From what `biomedpy.dry_run` gives."""
    lines = [plan["name"], *_setting_lines(plan["settings"], sampled=False)]
    for label, engine in plan["engines"].items():
        drawn = f" of {engine['configurations']:,} sampled configurations" if engine["sampled"] else ""
        lines.append(f"{label}: {engine['trials']:,} trials{drawn}")
        lines += _setting_lines(engine["settings"], engine["sampled"])

    inner = f", of which {plan['inner_trials']:,} are on inner folds" if plan["inner_trials"] else ""
    lines.append(f"{plan['configurations']:,} configurations, {plan['trials']:,} trials{inner}")
    time, space = duration(plan["estimated_cpu_seconds"]), _disk_space(plan["estimated_bytes"])
    lines.append(f"Roughly {time} of CPU time, shared among the workers, and {space} of disk space")
    guessed = [label for label, engine in plan["engines"].items() if not engine["priced"]]
    if guessed:
        lines.append(f"The time of {', '.join(guessed)} is a guess from the table's size.")
    if "job_script" in plan:
        lines += ["", "Job script:", plan["job_script"]]
    return "\n".join(lines)


def _disk_space(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size > 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def _setting_lines(settings: dict[str, list[Any]], sampled: bool) -> list[str]:
    lines = []
    for name, values in settings.items():
        if values == [None]:
            continue
        count = ""
        if len(values) > 1:
            count = f"{len(values):,}" if sampled else f"{len(values):,} x"  # only a full grid multiplies them
        listed = ", ".join(map(_spelled, values[:_MOST_VALUES]))
        more = ", ..." if len(values) > _MOST_VALUES else ""
        lines.append(f"  {name:<20} {count:>7}  {listed}{more}")
    return lines


def _spelled(value: Any) -> str:
    if value is None:
        return "default"
    return f"{value:g}" if isinstance(value, float) else str(value)
