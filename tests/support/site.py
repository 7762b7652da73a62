"""A site in a temporary folder, and the agent run on it."""

import json
import os
import subprocess
import textwrap
import time
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
WITH_SYSTEMD = ROOT / "tests/support/with-systemd"
THROWAWAY_HOST = ROOT / "tests/support/throwaway-host"
BUILDS = {"release": ROOT / "build", "sanitize": ROOT / "build/sanitize"}
DEADLINE = 120
# `agent status` succeeds with no daemon too, and the socket's file is there before anything listens on it.
AWAIT_DAEMON = "await_daemon() { until agent status | grep -q 'Daemon: *running'; do kill -0 $!; sleep 0.02; done; }"


def run(*command, status=0, **options):
    """Runs a command to its end. `status` is the exit status that it must have, or None for any."""
    options.setdefault("timeout", DEADLINE)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    if "env" in options:
        options["env"] = {**os.environ, **options["env"]}
    done = subprocess.run([str(word) for word in command], capture_output=True, encoding="utf-8",
                          errors="backslashreplace", **options)
    done.output = done.stdout + done.stderr
    assert "Sanitizer:" not in done.stderr and "runtime error:" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, f"exit {done.returncode}, not {status}:\n{done.output}"
    return done


def wait_until(condition, what="the condition", deadline=DEADLINE / 2):
    """Returns the condition's first true result."""
    end = time.monotonic() + deadline
    while not (result := condition()):
        assert time.monotonic() < end, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def config_text(value):
    """A Python value in libconfig's syntax."""
    if isinstance(value, dict):
        return "{ " + "".join(f"{key} = {config_text(item)}; " for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        items = ", ".join(map(config_text, value))
        return f"({items})" if any(isinstance(item, dict) for item in value) else f"[{items}]"
    return json.dumps(str(value) if isinstance(value, Path) else value, ensure_ascii=False)


class Site:
    """Holds agent.conf, hieradata/, modules/, state/, log/, and out/ for the files that a test manages."""

    def __init__(self, root, agent):
        self.root, self.agent = root, agent
        self.hieradata, self.modules, self.out = root / "hieradata", root / "modules", root / "out"
        self.config, self.socket = root / "agent.conf", root / "agent.sock"
        self.classes = {}
        self.settings = {}
        for folder in (self.hieradata, self.modules, self.out):
            folder.mkdir(parents=True)
        self.configure(
            host={"name": "controller-0", "personalities": ["controller"]},
            paths={"hieradata": self.hieradata, "modules": [self.modules], "state": root / "state",
                   "log": root / "log"},
            socket={"path": self.socket})

    def configure(self, **settings):
        """Adds to agent.conf. A dictionary is merged into its group."""
        for key, value in settings.items():
            self.settings[key] = {**self.settings.get(key, {}), **value} if isinstance(value, dict) else value
        self.write(self.config, "".join(f"{key} = {config_text(item)};\n" for key, item in self.settings.items()))

    def write(self, name, content, mode=0o644):
        """Writes bytes as they are, and text dedented, with @OUT@ standing for the out/ folder."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else self.expand(content).encode())
        path.chmod(mode)
        return path

    def expand(self, text):
        return textwrap.dedent(text).removeprefix("\n").replace("@OUT@", str(self.out))

    def define(self, name, *steps, **fields):
        """Defines a YAML class in global.yaml, beside those defined before."""
        self.classes[name] = {"steps": list(steps), **fields}
        data = json.loads(json.dumps({"class_definitions": self.classes}, default=str))
        self.write("hieradata/global.yaml", yaml.safe_dump(data, allow_unicode=True, width=1000))

    def run(self, command, *arguments, **options):
        """Runs `agent COMMAND` with this site's agent.conf. The options are those of run()."""
        options.setdefault("cwd", self.root)
        return run(self.agent, command, "--config", self.config, *arguments, **options)

    def json(self, command, *arguments, **options):
        return json.loads(self.run(command, "--json", *arguments, **options).stdout)

    def apply(self, name, *arguments, **options):
        return self.run("apply", "--class", name, *arguments, **options)

    def apply_code(self, code, *arguments, **options):
        """Applies a manifest with --detailed-exitcodes: 0 no change, 1 error, 2 changes, 4 failures, 6 both."""
        return self.run("apply", "--detailed-exitcodes", self.write("site.pp", code), *arguments, **options)

    def throwaway(self, script, **options):
        """Runs a bash script, with `set -eux`, in the site's folder on a throwaway host. Only changes to that
        folder last. In the script, `agent COMMAND` has the site's agent.conf; $AGENT is the bare program.
        `await_daemon` waits until the daemon that was just put in the background answers."""
        prelude = f'agent() {{ "$AGENT" "$1" --config "{self.config}" "${{@:2}}"; }}\n{AWAIT_DAEMON}\nset -eux\n'
        options["env"] = {"AGENT": str(self.agent), **options.get("env", {})}
        return run(THROWAWAY_HOST, "--keep", self.root, "bash", "-c",
                   prelude + self.expand(script), cwd=self.root, **options)
