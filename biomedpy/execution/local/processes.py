"""When a local run gains from more processes. It imports no more of Dask than it must, so that they can start first."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from dask.system import CPU_COUNT  # heeds CPU affinity and cgroup quotas

from biomedpy.engines import ENGINES
from biomedpy.execution.local import children
from biomedpy.exploration.plan import Plan, Study
from biomedpy.kernels import ahead, cache

TINY_SECONDS = 5e-4  # a trial below this spends more time in Python than in kernels
_SPLIT_SECONDS = 5e-4  # of Python, to draw and prepare one
_WORTHWHILE_SECONDS = 4  # of work, from which a process earns back its imports
_MOST_HELPED_TRIALS = 200_000  # a helper holds a second copy of the results


def local_threads(workers: int | None, *other_places: object) -> int:
    """None are local if another place to train is given."""
    return workers or CPU_COUNT if all(place is None for place in other_places) else 0


@contextmanager
def head_start(plan: Plan, threads: int) -> Iterator[None]:
    """Puts the cores to work that would be idle while Dask starts and the first kernel compiles."""
    with ExitStack() as stack:
        stack.enter_context(children.started_early(count := children_wanted(plan, threads)))
        if threads > 1 and not count and cache.is_empty():
            stack.callback((compiler := children.Child(ahead.__name__)).stop)
            compiler.begin(ahead.compile_into_cache)
        yield


def is_small(study: Study) -> bool:
    """On a larger table, libraries spend their time outside the GIL, and each process would need its own copy."""
    return study.train_rows * study.dataset.inputs < 100_000


def threads_would_queue(plan: Plan) -> bool:
    """Whether much of the work holds the GIL."""
    variants = [variant for variant in plan.variants if ENGINES[variant.algorithm].holds_gil]
    holding = replace(plan, variants=variants, studies=list(filter(is_small, plan.studies)))
    seconds = plan.estimate[0]
    if seconds < TINY_SECONDS * plan.trials:
        return seconds + _SPLIT_SECONDS * plan.trials / plan.recipe_count > _WORTHWHILE_SECONDS
    return bool(holding.studies) and holding.estimate[0] > _WORTHWHILE_SECONDS


def children_wanted(plan: Plan, threads: int) -> int:
    """A few at most: on many cores, each starts when a thread first needs it."""
    is_apart = any(variant.code for variant in plan.variants) or (threads > 1 and threads_would_queue(plan))
    return min(threads, plan.trials, 4) if is_apart else 0


def report_gains_from_help(plan: Plan, threads: int) -> bool:
    """A helper's imports must fit into the time of the training, and it is comparisons that make figures."""
    compares = len(plan.studies) * plan.recipe_count > 1
    return (
        threads > 1 and compares and plan.estimate[0] > _WORTHWHILE_SECONDS / 2 and plan.trials <= _MOST_HELPED_TRIALS
    )
