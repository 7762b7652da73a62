"""Stops the agent after a chosen system call, so that a test can write while it stands still."""

import os
import signal
import subprocess
from pathlib import Path

from support.site import wait_until
from support.trees import temporary_files


def stop_at(site, moment, when="1"):
    calls, path = {"staged": ("fchmod", None), "journaled": ("fdatasync", site.root / "state/journal/2"),
                   "renamed": ("renameat", site.out)}[moment]
    return ["-e", f"trace={calls}", "-e", f"inject={calls}:signal=STOP:when={when}", *(["-P", path] if path else [])]


def apply_while(site, code, stop, meddle, status=2):
    """Calls `meddle` at each stop. Gives the run's output."""
    site.apply_code("")  # Making the state takes calls of the same names.
    trace, output = site.write("trace", ""), site.root / "output"
    command = ["strace", "-o", trace, *stop, site.agent, "apply", "--config", site.config, "--detailed-exitcodes",
               site.write("site.pp", code)]
    with output.open("w") as sink, subprocess.Popen(command, stdout=sink, stderr=sink) as tracer:
        stops = 0
        while True:
            wait_until(lambda: tracer.poll() is not None or trace.read_text().count("stopped by SIGSTOP") > stops)
            if tracer.returncode is not None:
                break
            stops += 1
            try:
                meddle()
            finally:
                os.kill(int(Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text()), signal.SIGCONT)
    assert stops > 0 and tracer.returncode == status, output.read_text()
    assert temporary_files(site.out) == []
    return output.read_text()


def append(path, text="outside\n"):
    with path.open("a") as file:
        file.write(text)
