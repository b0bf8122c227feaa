"""A study loses nothing: to a kill, a torn write, a full disk, a second writer or a lost worker."""

import errno
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend

import autotune
from autotune.store.folder import Folder

ROOT = Path(__file__).parents[2]
CASES = 8
WORKLOAD = "op,shape,dtype,axis,index_shape\n" + "".join(
    f"gather_elements,{n}x90x64,float16,1,{n}x40x64\n" for n in range(1, CASES + 1)
)
TUNE = ["tune", "cases.csv", "--sampler", "random", "--trials", "8", "--seed", "5", "--out"]


@pytest.fixture
def unbroken(cli):
    Path("cases.csv").write_text(WORKLOAD)
    assert cli(*TUNE, "unbroken", "--jobs", 1).status == 0
    return autotune.load("unbroken")


def finished(folder):
    return sorted(Path(folder, "cases").glob("*.json"), key=os.path.getmtime)


def wait_for(cases, folder):
    deadline = time.monotonic() + 120
    while len(finished(folder)) < cases:
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize(
    ("how", "after", "jobs", "torn"),
    [
        (signal.SIGKILL, 1, 1, "cases"),
        (signal.SIGKILL, 4, 2, "optuna"),
        (signal.SIGINT, 2, 1, "list"),
    ],
)
def test_a_killed_study_resumes_to_the_same_winners(cli, unbroken, how, after, jobs, torn):
    command = [sys.executable, "-m", "autotune", *TUNE, "study", "--jobs", str(jobs)]
    child = subprocess.Popen(
        command,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    wait_for(after, "study")
    os.killpg(child.pid, how)
    child.wait()
    *whole, last = finished("study")
    assert len(autotune.load("study")) == len(whole) + 1
    written = [path.stat().st_mtime_ns for path in whole]

    victim = {"cases": last, "optuna": f"study/optuna/{last.stem}.log", "list": "study/study.json"}[
        torn
    ]
    os.truncate(victim, Path(victim).stat().st_size // 2)
    assert cli(*TUNE, "study", "--jobs", 1).status == 0
    assert autotune.load("study") == unbroken
    assert [path.stat().st_mtime_ns for path in whole] == written
    storage = optuna.storages.JournalStorage(JournalFileBackend(f"study/optuna/{last.stem}.log"))
    assert len(optuna.load_study(study_name=None, storage=storage).trials) == 8


def test_a_full_disk_keeps_the_finished_cases(cli, unbroken, monkeypatch):
    def fsync(_):
        if len(finished("study")) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        run = cli(*TUNE, "study", "--jobs", 1)
    assert (run.status, "No space left" in run.err) == (2, True)
    assert len(autotune.load("study")) == 3
    assert f"3 of {CASES} cases are already" in cli(*TUNE, "study", "--jobs", 1).err
    assert autotune.load("study") == unbroken


def test_only_stale_cases_run_again(cli, unbroken):
    Path("cases.csv").write_text(WORKLOAD.replace("3x90x64", "3x91x64"))
    assert f"{CASES - 1} of {CASES} cases are already" in cli(*TUNE, "unbroken", "--jobs", 1).err
    for change in (["--seed", 6], ["--chip", "910B4"], ["--l2", "warm"]):
        assert "already" not in cli(*TUNE, "unbroken", "--jobs", 1, *change).err


def test_a_second_writer_is_refused(cli, unbroken):
    with Folder(Path("unbroken")).writing():
        run = cli(*TUNE, "unbroken")
    assert (run.status, "another autotune is writing" in run.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.txt", "mine", "holds other files"),
        ("study.json", '{"mine": 1}', "holds other files"),
        ("study.json", json.dumps({"format_version": 2}), "newer format 2"),
    ],
)
def test_a_foreign_or_newer_folder_is_left_alone(cli, name, content, message):
    Path("theirs").mkdir()
    Path("theirs", name).write_text(content)
    run = cli("tune", "demo", "--out", "theirs")
    assert (run.status, message in run.err) == (2, True)
    assert [(path.name, path.read_text()) for path in Path("theirs").iterdir()] == [(name, content)]


def test_a_cluster_that_loses_a_worker_gives_the_serial_results(cli, unbroken):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, worker_dashboard_address="127.0.0.1:0", **loopback
    ) as cluster:
        nanny, finished_at_loss = cluster.workers[0], []

        def lose_a_worker():
            wait_for(2, "study")
            nanny.status = distributed.Status.closing_gracefully  # so that it is not restarted
            os.kill(nanny.pid, signal.SIGKILL)
            finished_at_loss.append(len(finished("study")))

        killer = threading.Thread(target=lose_a_worker)
        killer.start()
        run = cli(*TUNE, "study", "--scheduler", cluster.scheduler_address)
        killer.join()
        assert (run.status, len(cluster.scheduler.workers)) == (0, 1)
    assert finished_at_loss[0] < CASES
    assert autotune.load("study") == unbroken
