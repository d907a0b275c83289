"""Cluster files and their job scripts. No batch system is needed."""

import json
import os
import re
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from biomedpy.cli import app
from biomedpy.errors import InputError
from biomedpy.execution.cluster.batch_systems import walltime_seconds
from biomedpy.execution.cluster.cluster_file import read_cluster_file
from biomedpy.execution.cluster.jobs import batch_jobs, job_script

EXAMPLES = Path(__file__).parents[3] / "examples/clusters"
SLURM = "kind: slurm\ncores: 2\nmemory: 2GB\n"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(text):
    path = Path("cluster.yaml")
    path.write_text(text)
    return path


def dry_run(*options):
    arguments = ["explore", "uci-annealing", "--dry-run", "--json", *map(str, options)]
    return json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)


@pytest.mark.parametrize(
    ("kind", "line"),
    [
        ("slurm", "#SBATCH -t 02:00:00"),
        ("pbs", "#PBS -l walltime=02:00:00"),
        ("sge", "#$ -l h_rt=02:00:00"),
        ("lsf", "#BSUB -W 02:00"),
        ("htcondor", "MY.DaskWorkerCores = 8"),
    ],
)
def test_each_example_gives_a_script_with_tls_whose_worker_retires_in_time(kind, line):
    script = job_script(read_cluster_file(EXAMPLES / f"{kind}.yaml"))
    assert line in script.splitlines()
    assert all(part in script for part in ("tls://", "--tls-key", "--nthreads 8"))
    if kind != "htcondor":
        lifetime, stagger = map(int, re.search(r"--lifetime (\d+)s --lifetime-stagger (\d+)s", script).groups())
        assert 6000 < lifetime - stagger < lifetime + stagger < 7200 - 60


def test_a_dry_run_shows_the_script_and_estimates_and_writes_nothing(tmp_path):
    shown = dry_run("--cluster", written(SLURM + "account: 007\nwalltime: 10:20\nlog_directory: logs"))
    assert all(line in shown["job_script"] for line in ("-A 007\n", "-t 10:20\n", f"-e {tmp_path.as_posix()}/logs/"))
    assert shown["estimated_cpu_seconds"] > 0
    assert shown["estimated_bytes"] > 100 * shown["trials"]
    assert [path.name for path in tmp_path.iterdir()] == ["cluster.yaml"]


def test_tls_can_be_turned_off():
    assert "tls" not in job_script(read_cluster_file(written(SLURM + "security: false"))).replace("test_tls", "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cores: 2", "kind is missing"),
        ("kind: slrum", "slurm"),
        ("kind: slurm\ncores: 2", "memory is missing"),
        (SLURM + "waltime: 10", r"cluster.yaml:4: .*Did you mean walltime\?"),
        (SLURM + "walltime: 2h", "cluster.yaml:4: walltime cannot be 2h"),
        (SLURM + "shebang: touch ran", "cluster.yaml:4: shebang must start with #!"),
        (SLURM + "jobs: 0", "cluster.yaml:4: jobs"),
        (SLURM + "processes: 3", "cluster.yaml:4: processes"),
        (SLURM + "queue: [a, b]", "cluster.yaml:4: queue"),
        (SLURM + "worker_extra_args: {a: b}", "cluster.yaml:4: .*worker_extra_args"),
        (SLURM.replace("2GB", "much"), "cluster.yaml:3: memory"),
        (SLURM.replace("2GB", "8"), "cluster.yaml:3: memory .*8GB"),
        ("kind: htcondor\ncores: 2\nmemory: 2GB", "disk"),
    ],
)
def test_a_bad_file_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        dry_run("--cluster", written(text))
    assert [path.name for path in tmp_path.iterdir()] == ["cluster.yaml"]


def test_two_places_to_train_are_refused():
    with pytest.raises(InputError, match=r"workers.* and .*cluster"):
        dry_run("--workers", 2, "--cluster", written(SLURM))


@pytest.mark.skipif(shutil.which("bsub"), reason="needs a machine without LSF")
@pytest.mark.parametrize(("interface", "message"), [("lo", "`bsub` took no job"), ("absent0", "absent0")])
def test_a_machine_that_cannot_submit_says_so(interface, message, tmp_path):
    text = (EXAMPLES / "lsf.yaml").read_text() + f"interface: {interface}\nshared_temp_directory: ."
    with pytest.raises(InputError, match=message), batch_jobs(read_cluster_file(written(text))):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["cluster.yaml"]


@pytest.mark.parametrize(
    ("text", "kind", "seconds"),
    [
        ("30", "slurm", 1800),
        ("10:20", "slurm", 620),
        ("1-2", "slurm", 93_600),
        ("1-00:00:05", "slurm", 86_405),
        ("10:20", "lsf", 37_200),
        ("1:02:03", "lsf", None),
        ("30", "pbs", 30),
        ("1-2", "pbs", None),
        ("1:02:03", "sge", 3723),
    ],
)
def test_a_walltime_is_read_as_its_system_reads_it(text, kind, seconds):
    assert walltime_seconds(text, kind) == seconds


def example(kind, **more):
    return read_cluster_file(
        written(json.dumps(yaml.load((EXAMPLES / f"{kind}.yaml").read_text(), yaml.BaseLoader) | more))
    )


@pytest.mark.skipif(os.name != "posix", reason="runs the script")
@pytest.mark.parametrize("kind", ["slurm", "pbs", "sge", "lsf"])
def test_values_reach_the_worker_and_the_system_as_text(kind, tmp_path):
    python = tmp_path / "my python; touch run"
    python.write_text('#!/bin/sh\nprintf "%s\\n" "$@"')
    python.chmod(0o755)
    awkward = "a 'b' $(touch run) `touch run`; c"
    file = example(
        kind,
        python=str(python),
        interface=awkward,
        local_directory=f"$SCRATCH/{awkward}",
        worker_extra_args=["--preload", awkward, "--resources GPU=1"],
        log_directory="my logs",
        queue="a b",
    )
    script = job_script(file)
    words = subprocess.check_output(["bash", "-c", script], text=True, env={"SCRATCH": "/s t"}).splitlines()
    following = dict(pairwise(words))
    assert following["--interface"] == following["--preload"] == awkward
    assert following["--local-directory"] == f"/s t/{awkward}"
    assert following["--resources"] == "GPU=1"
    assert f' -o "{tmp_path}/my logs/' in script
    assert re.search(r'^#\S+ -[pq] "a b"$', script, re.MULTILINE)
    assert {path.name for path in tmp_path.iterdir()} == {python.name, "cluster.yaml"}


def test_python_may_be_the_words_of_a_command():
    assert "\napptainer exec 'my image' python -m " in job_script(
        example("slurm", python=["apptainer", "exec", "my image", "python"])
    )


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("slurm", {"account": "a\ntouch run"}),
        ("slurm", {"python": "a\rb"}),
        ("slurm", {"job_extra_directives": ["--qos=a\ntouch run"]}),
        ("slurm", {"job_name": 'a" --wrap="b'}),
        ("sge", {"log_directory": "Ann's"}),
        ("sge", {"log_directory": "/scratch/$USER/logs"}),
        ("htcondor", {"job_extra_directives": {"a\nQueue": "b"}}),
        ("htcondor", {"log_directory": "$ENV(HOME)"}),
    ],
)
def test_a_value_that_no_script_can_hold_is_refused_by_name(kind, values):
    with pytest.raises(InputError, match=next(iter(values))):
        job_script(example(kind, **values))
