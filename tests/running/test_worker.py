import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from mxinspect.errors import Cancelled, RunFailed, WrongCall
from mxinspect.progress import Progress
from mxinspect.running import Session, worker
from tests.support import worker_jobs as jobs


def session(timeout=60, progress=None):
    """No job here touches the engine, so no framework is imported."""
    return Session("torch", "cpu", "The job", timeout, progress)


def call(job, *args, **options):
    with session(**options) as opened:
        return opened.call(job, *args)


def ends(pid):
    for _ in range(200):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_a_worker_is_another_process_and_is_used_again():
    assert call(jobs.pid) == call(jobs.pid) != os.getpid()


def test_a_changed_setting_gets_a_new_worker(monkeypatch):
    before = call(jobs.pid)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    assert call(jobs.pid) != before
    assert ends(before)


def test_an_idle_worker_ends(monkeypatch):
    monkeypatch.setattr(worker, "IDLE_SECONDS", 0.1)
    assert ends(call(jobs.pid))


def test_a_worker_that_died_while_idle_is_replaced():
    idle = psutil.Process(call(jobs.pid))
    idle.kill()
    os.waitid(os.P_PID, idle.pid, os.WEXITED | os.WNOWAIT)  # until its last thread is gone
    assert call(jobs.echo, 1) == 1


def test_state_lasts_for_one_session():
    with session() as opened:
        assert [opened.call(jobs.count), opened.call(jobs.count)] == [1, 2]
    assert call(jobs.count) == 1


def test_values_larger_than_a_pipe_travel_both_ways():
    values = np.arange(3_000_000)
    assert np.array_equal(call(jobs.echo, values), values)


def test_a_crash_costs_one_result():
    with pytest.raises(RunFailed, match=r"crashed \(Segmentation fault.*the last words"):
        call(jobs.crash)
    assert call(jobs.echo, 1) == 1


def test_a_hang_is_stopped_at_the_time_limit():
    with pytest.raises(RunFailed, match="time limit of 2 s"), session(timeout=2) as opened:
        pid = opened._worker._process.pid
        opened.call(jobs.hang)
    assert ends(pid)
    assert call(jobs.echo, 1) == 1


def test_progress_arrives_and_another_thread_can_cancel():
    heard = []

    def listen(message, share):
        heard.append((int(message), share))
        threading.Timer(0.1, progress.cancel).start()

    progress = Progress(listen)
    with pytest.raises(Cancelled):
        call(jobs.hang, progress=progress)
    [(pid, share)] = heard
    assert share == 0.5
    assert ends(pid)


def test_an_interrupt_stops_the_worker():
    def interrupt(message, share):
        raise KeyboardInterrupt(int(message))

    with pytest.raises(KeyboardInterrupt) as raised:
        call(jobs.hang, progress=Progress(interrupt))
    assert ends(raised.value.args[0])


def test_a_busy_worker_dies_with_its_parent():
    program = """if True:
        from mxinspect import Progress, running
        from tests.support import worker_jobs
        tell = Progress(lambda pid, share: print(pid, flush=True))
        with running.Session("torch", "cpu", "", None, tell) as session:
            session.call(worker_jobs.hang)
    """
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, env=environment) as parent:
        pid = int(parent.stdout.readline())
        parent.kill()
    assert ends(pid)


def test_noise_reaches_neither_the_terminal_nor_the_pipe(capfd):
    worker.stop_idle()
    assert call(jobs.make_noise) == ""
    assert capfd.readouterr() == ("", "")


def test_code_in_the_current_folder_is_not_imported(tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    assert call(jobs.echo, 1) == 1


def test_threads_do_not_share_a_worker():
    together = threading.Barrier(3, timeout=60)

    def work(number):
        with session() as opened:
            together.wait()
            return opened.call(jobs.echo, number), opened.call(jobs.pid)

    with ThreadPoolExecutor(3) as pool:
        numbers, pids = zip(*pool.map(work, range(3)), strict=True)
    assert numbers == (0, 1, 2)
    assert len(set(pids)) == 3


def test_errors_come_back_as_ours():
    with pytest.raises(WrongCall, match="Not like that"):
        call(jobs.refuse)
    with pytest.raises(RunFailed, match="ZeroDivisionError"):
        call(jobs.divide_by_zero)


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), "soon"])
def test_a_senseless_time_limit_is_refused(timeout):
    with pytest.raises(WrongCall, match="timeout"):
        session(timeout)


def test_a_worker_computes_float32_in_full_whatever_the_callers_settings(monkeypatch):
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "1")
    monkeypatch.setenv("MXNET_USE_FUSION", "1")
    found = call(jobs.environment)
    assert (found["NVIDIA_TF32_OVERRIDE"], found["MXNET_USE_FUSION"]) == ("0", "0")
