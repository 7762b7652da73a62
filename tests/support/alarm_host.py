"""The host that the alarm's sequences play on: a site in several versions, its daemon, and ways to disturb both.

A step that can fail, wait, fetch or switch is guarded by `creates`, so it starts no process until its flag is removed.
"""

import contextlib
import errno
import json
import os
import re
import select
import shutil
import signal
import subprocess
import time
import uuid

from support.daemon import Daemon, children_of
from support.site import Site

PATIENCE = 60
CLASSES = ("base", "web", "api", "pair", "folder", "dropin", "fetch")
INCLUDES = {"web": ("base",), "api": ("base",)}
FILES = {"base": ("base",), "web": ("web", "web-site"), "api": ("api", "api-client"), "pair": ("key", "cert"),
         "folder": ("conf.d/own",), "dropin": ("conf.d/dropin",), "fetch": ("fetch",)}
KEYS = {name: "web::port" if name == "web" else f"{name}::value" for name in CLASSES}
# The link `current` leads to a version. A request names `side` with its puppet_path, and none names `other`.
VERSIONS = ("v1", "v2")
FOLDERS = (*VERSIONS, "side", "other")
PLACES = ("current", "side", "other")

BASE = """
class base ($value = 'default') {
  exec { 'gate base': command => ['/bin/cat', '@ROOT@/gate'], creates => '@ROOT@/flags/gate-base' }
  -> exec { 'probe base': command => ['/bin/false'], creates => '@ROOT@/flags/probe-base' }
  -> file { '@ROOT@/out/base': content => $value }
}
"""
WEB = """
class web ($port = 'default', $error = false, $noop = false) {
  include base
  $revision = 'first'
  if $error { err('the certificate is missing') }
  if $noop { file { '@ROOT@/out/held-back': content => 'new', noop => true } }
  file { '@ROOT@/out/web': content => "${port} ${facts['kernel']}" }
  -> exec { 'gate web': command => ['/bin/cat', '@ROOT@/gate'], creates => '@ROOT@/flags/gate-web' }
  -> exec { 'probe web': command => ['/bin/false'], creates => '@ROOT@/flags/probe-web' }
  -> file { '@ROOT@/out/web-site': content => "${port} ${revision}" }
}
"""
WRAPPER = "class wrapper { class { 'web': port => 'trial' } }\n"


def with_includes(classes):
    return sorted({each for name in classes for each in (name, *INCLUDES.get(name, ()))})


def class_definitions():
    def file(name, **attributes):
        return {"file": {"title": f"@ROOT@/out/{name}", **(attributes or {"content": "%{value}"})}}

    def step(kind, name, *command):
        return {"exec": {"title": f"{kind} {name}", "command": command, "creates": f"@ROOT@/flags/{kind}-{name}"}}

    def hazards(name):
        return step("gate", name, "/bin/cat", "@ROOT@/gate"), step("probe", name, "/bin/false")

    steps = {
        "api": [file("api"), *hazards("api"), file("api-client", content="%{value} %{facts.kernel}")],
        "pair": [file("key"), step("switch", "pair", "/bin/cp", "-PfT", "@ROOT@/site/next", "@ROOT@/site/current"),
                 *hazards("pair"), file("cert", source="puppet:///modules/pki/cert")],
        "folder": [file("conf.d", ensure="directory", recurse=True, purge=True), *hazards("folder"),
                   file("conf.d/own")],
        "dropin": [file("conf.d/dropin"), *hazards("dropin")],
        "fetch": [step("download", "fetch", "/bin/cp", "@ROOT@/incoming", "@ROOT@/site/current/hieradata/system.yaml"),
                  *hazards("fetch"), file("fetch")]}
    return json.dumps({"class_definitions": {
        name: {"parameters": {"value": {"default": "default"}}, "include": INCLUDES.get(name, ()), "steps": each}
        for name, each in steps.items()}})


def read(path):
    try:
        with open(path) as file:
            return file.read()
    except FileNotFoundError:
        return None


def write(path, text):
    with open(path, "w") as file:
        file.write(text)


@contextlib.contextmanager
def end_of(pid):
    """A descriptor that is readable once the process has ended."""
    descriptor = os.pidfd_open(pid)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def await_readable(descriptor, what):
    assert select.select([descriptor], [], [], PATIENCE)[0], f"gave up waiting for {what}"


def poll(condition, what):
    end = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < end, f"gave up waiting for {what}"
        time.sleep(0.002)
    return result


class Command:
    """The agent, run by hand."""

    def __init__(self, site, words, env=None):
        self.log = site.root / "command.log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen([site.agent, words[0], "--config", site.config, *words[1:]], stdout=log,
                                            stderr=log, stdin=subprocess.DEVNULL, env=env and {**os.environ, **env})
        self.descriptor = os.pidfd_open(self.process.pid)

    def fileno(self):
        return self.descriptor

    def finish(self):
        """Whether it succeeded, and its output."""
        try:
            await_readable(self, "a command")
        finally:
            self.process.kill()
            os.close(self.descriptor)
        status, output = self.process.wait(), read(self.log)
        assert status in (0, 1, -signal.SIGKILL), f"exit {status}:\n{output}"
        return status == 0, output


class Host:
    def __init__(self, root, agent, boot_id):
        """`boot_id` is the file that is mounted over the kernel's."""
        self.root, self.boot_id, self.site = root, boot_id, Site(root, agent)
        self.current, self.damaged = root / "site/current", None
        self.site.hieradata.rmdir()
        self.site.hieradata.symlink_to("site/current/hieradata")
        self.site.configure(paths={"modules": [self.current / "modules"], "request_roots": [root / "site/side"]})
        for name in ("flags", "out/conf.d"):
            (root / name).mkdir()
        for name in CLASSES:
            self.disarm("gate", name)
            self.disarm("probe", name)
        self.disarm("switch", "pair")
        self.disarm("download", "fetch")
        files = {f"{name}/hieradata/global.yaml": DEFINITIONS for name in FOLDERS}
        for name in VERSIONS:
            files |= {f"{name}/modules/base/manifests/init.pp": BASE, f"{name}/modules/web/manifests/init.pp": WEB,
                      f"{name}/modules/wrapper/manifests/init.pp": WRAPPER, f"{name}/modules/pki/files/cert": name}
        for name, text in files.items():
            path = f"{root}/site/{name}"
            os.makedirs(os.path.dirname(path), exist_ok=True)
            write(path, text.replace("@ROOT@", str(root)))
        self.current.symlink_to(VERSIONS[0])
        self.daemon, self.command = Daemon(self.site), None

    def start_command(self, words, env):
        self.command = Command(self.site, words, env)
        return self.command

    def close(self):
        """A sequence that fails may leave a run under way."""
        if self.command and self.command.process.returncode is None:
            self.command.process.kill()
            self.command.finish()
        if self.daemon.process and self.daemon.process.returncode is None:
            self.kill_daemon()
        shutil.rmtree(self.root, ignore_errors=True)

    def arm(self, kind, name):
        (self.root / f"flags/{kind}-{name}").unlink(missing_ok=True)

    def disarm(self, kind, name):
        write(f"{self.root}/flags/{kind}-{name}", "")

    def hieradata(self, folder):
        return f"{self.root}/site/{folder}/hieradata"

    def data(self, folder):
        """None if it is missing."""
        text = read(f"{self.hieradata(folder)}/system.yaml")
        return text and json.loads(text)

    def set_data(self, folder, data):
        write(f"{self.hieradata(folder)}/system.yaml", json.dumps(data))

    def set_certificate(self, version, text):
        write(f"{self.root}/site/{version}/modules/pki/files/cert", text)

    def set_revision(self, version, text):
        write(f"{self.root}/site/{version}/modules/web/manifests/init.pp",
              WEB.replace("@ROOT@", str(self.root)).replace("'first'", f"'{text}'"))

    def spare_version(self):
        return VERSIONS[os.readlink(self.current) == VERSIONS[0]]

    def link(self, name, version):
        (self.root / "site/new").symlink_to(version)
        os.rename(self.root / "site/new", self.root / "site" / name)

    def empty_folder(self, folder):
        path = self.hieradata(folder)
        os.rename(path, f"{self.root}/aside")
        os.mkdir(path)
        self.damaged = path

    def dangle(self, folder, name):
        path = os.path.normpath(f"{self.hieradata(folder)}/{name}")
        os.rename(path, f"{self.root}/aside")
        os.symlink(f"{self.root}/unmounted", path)
        self.damaged = path

    def restore_data(self):
        if self.damaged:
            (os.unlink if os.path.islink(self.damaged) else os.rmdir)(self.damaged)
            os.rename(f"{self.root}/aside", self.damaged)
        self.damaged = None

    def files(self):
        """For each class, what its files hold."""
        return {name: tuple(read(f"{self.root}/out/{file}") for file in files) for name, files in FILES.items()}

    def gives(self, place):
        """For each class, what its files should hold by the data there now, or as text why it cannot be applied."""
        data = self.data(place)
        if not data:
            return dict.fromkeys(CLASSES, "missing data")
        revision = re.search(r"revision = '(.*)'", read(f"{self.current}/modules/web/manifests/init.pp"))[1]
        result = {name: (data[key],) for name, key in KEYS.items()}
        result["api"] += (f"{data['api::value']} Linux",)
        result["pair"] += (read(f"{self.current}/modules/pki/files/cert"),)
        result["web"] = ("a logged error" if data.get("web::error") else "a change held back" if data.get("web::noop")
                         else (f"{data['web::port']} Linux", f"{data['web::port']} {revision}"))
        return result

    @contextlib.contextmanager
    def gate(self, name):
        """Gives a function that waits until a run stands at this class's gate, and is false if `run`, a descriptor,
        becomes readable first. The run goes on when the block ends, and no other is held."""
        path, writers = self.root / "gate", []

        def reached(run):
            end = time.monotonic() + PATIENCE
            while not select.select([run], [], [], 0.002)[0]:
                assert time.monotonic() < end, "gave up waiting for a run to reach its gate"
                try:
                    writers.append(os.open(path, os.O_WRONLY | os.O_NONBLOCK))
                    self.disarm("gate", name)
                    return True
                except OSError as error:
                    if error.errno != errno.ENXIO:
                        raise
            return False

        os.mkfifo(path)
        self.arm("gate", name)
        try:
            yield reached
        finally:
            self.disarm("gate", name)
            path.unlink()
            for writer in writers:
                os.close(writer)

    def start_daemon(self):
        poll(self.daemon.launch().answers, "the daemon to answer")

    def stop_daemon(self):
        with end_of(self.daemon.process.pid) as end:
            self.daemon.process.terminate()
            await_readable(end, "the daemon to stop")
        assert self.daemon.process.wait() == 0, self.daemon.output()

    def kill_daemon(self):
        with contextlib.ExitStack() as stack:
            ends = []
            for pid in (self.daemon.process.pid, *children_of(self.daemon.process.pid)):
                with contextlib.suppress(ProcessLookupError):
                    ends.append(stack.enter_context(end_of(pid)))
            os.killpg(self.daemon.process.pid, signal.SIGKILL)
            for end in ends:
                await_readable(end, "the daemon to die")
        self.daemon.process.wait()

    def new_boot(self):
        write(self.boot_id, f"{uuid.uuid4()}\n")

    def idle_status(self):
        def idle():
            status = self.daemon.status()
            return not status["queued"] and status
        return poll(idle, "the queue to empty")


DEFINITIONS = class_definitions()
