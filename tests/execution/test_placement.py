import subprocess
import sys

import pytest
from dask.system import CPU_COUNT

from biomedpy.errors import InputError
from biomedpy.execution.placement import Placement


@pytest.mark.parametrize(
    ("arguments", "threads"),
    [({}, CPU_COUNT), ({"workers": 3}, 3), ({"scheduler": ""}, 0), ({"cluster": "slurm.yaml"}, 0)],
)
def test_threads_are_local_only_if_no_other_place_is_given(arguments, threads):
    assert Placement(**arguments).local_threads == threads


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"workers": 0}, "`workers`"), ({"workers": 2, "scheduler_file": "s.json"}, "`workers` and `scheduler_file`")],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Placement(**arguments)


def test_checking_the_arguments_imports_no_dask():
    program = "import sys, biomedpy.execution.placement as p; p.Placement(workers=2); print('dask' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
