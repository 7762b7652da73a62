"""Seeded sequences of events on a real daemon, each judged by a Witness.

`python3 -m support.alarm_sequences AGENT SEED...` plays them and prints JSON. It mounts over the kernel's boot id and
over /mnt, so it belongs on a throwaway host.
"""

import collections
import contextlib
import json
import os
import random
import signal
import sys
import traceback
from pathlib import Path

from support.alarm_host import CLASSES, FOLDERS, KEYS, PLACES, VERSIONS, Host, with_includes, write
from support.alarm_witness import Violation, Witness
from support.daemon import apply_call
from support.site import run

# A sequence keeps to a few classes, since one that is owed hides the faults of all others.
CASTS = (["web"], ["web"], ["web", "base"], ["web", "api"], ["api", "base"], ["pair"], ["pair"], ["pair", "web"],
         ["folder", "dropin"], ["folder", "dropin"], ["fetch", "web"], ["fetch", "pair"], ["fetch", "api"], CLASSES)
WEIGHTS = {"request": 12, "repeat": 12, "manual_run": 8, "manual_request": 4, "trial": 14, "rollback": 6,
           "edit_data": 9, "edit_module": 4, "switch_link": 5, "lose_data": 4, "spoil_data": 7, "break_step": 5,
           "mend": 3, "catch_up": 4, "waive": 4, "restart": 3, "reboot": 3, "interrupt": 16, "reboot_story": 4}
# Each of these must be seen often.
SIGHTS = ("alarm clear", "alarm active", "applied", "failed", "request", "several classes", "puppet_path",
          "reboot_required", "repeat", "true repeat", "manual run", "manual request", "trial of a parameter",
          "trial of other data", "trial of a fact", "trial of tags", "dry run", "rollback", "rollback on failure",
          "data edit", "module edit", "link switch", "switch by a step", "fetch", "purge", "lost data", "spoilt data",
          "failed step", "waiver", "restart", "reboot", "daemon killed", "worker killed", "manual run killed",
          "change in mid-run", "request in mid-run", "cleared at the end")

Request = collections.namedtuple("Request", "uuid classes place reboot")


class Sequence:
    def __init__(self, seed, host, seen):
        self.random, self.host, self.daemon, self.seen = random.Random(seed), host, host.daemon, seen
        self.cast = list(self.random.choice(CASTS))
        self.story, self.requests, self.broken, self.serial = [], [], set(), 0
        self.alarm, self.status = False, None
        for folder in FOLDERS:
            host.set_data(folder, {key: "shared" if self.chance(0.2) else folder for key in KEYS.values()})
        self.witness = Witness(host)

    def play(self):
        self.host.start_daemon()
        self.observe()
        if self.chance(0.7):
            self.send(self.new_request(self.cast))
        for _ in range(self.random.randint(6, 9)):
            while getattr(self, self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))[0])() is False:
                pass
        self.recover()

    def chance(self, odds):
        return self.random.random() < odds

    def some_classes(self):
        return self.random.sample(self.cast, self.random.randint(1, min(3, len(self.cast))))

    def fresh(self, prefix):
        self.serial += 1
        return f"{prefix}-{self.serial}"

    def tell(self, words, *sights):
        self.story.append(words)
        self.seen.update(filter(None, sights))

    def note(self, words):
        self.story[-1] += f" -> {words}"

    def observe(self, clears_nothing=None, raises_nothing=None):
        """The check after each event. The arguments name an event that must leave the alarm as it was."""
        self.witness.look()
        before, self.status = self.alarm, self.host.idle_status()
        self.alarm = any(alarm["alarm_id"] == "250.001" for alarm in self.daemon.alarms())
        state = "alarm active" if self.alarm else "alarm clear"
        if self.story:
            self.note(state)
            self.seen[state] += 1
        if self.status["up_to_date"] == self.alarm:
            raise Violation("status and alarms disagree", str(self.status))
        if not self.alarm:
            self.witness.check_clear()
        if clears_nothing and before and not self.alarm:
            raise Violation(f"cleared by {clears_nothing}", "the alarm was active before it")
        if raises_nothing and self.alarm and not before:
            raise Violation(f"liveness: raised by {raises_nothing}", str(self.status["owed"]))

    # Runs

    def new_request(self, classes=None, place=None, reboot=None):
        return Request(self.fresh("config"), classes or self.some_classes(),
                       place or ("side" if self.chance(0.2) else "current"),
                       self.chance(0.08) if reboot is None else reboot)

    def submit(self, request):
        """The daemon's first answer, or None if it refuses because the data is missing."""
        again = request in self.requests
        options = {"puppet_path": f"{self.host.root}/site/side"} if request.place == "side" else {}
        if request.reboot:
            options["reboot_required"] = True
        self.tell(f"{'repeat' if again else 'request'} {request.uuid}: {' '.join(request.classes)} on {request.place}"
                  + ", reboot_required" * request.reboot, "repeat" if again else "request", *options,
                  len(request.classes) > 1 and "several classes")
        reply = self.daemon.call(apply_call(*request.classes, wait=False, config_uuid=request.uuid, **options))
        if reply["failure"]:
            assert not self.host.data(request.place), reply
            self.note("refused")
            return None
        if not again:
            self.requests.append(request)
        self.witness.requested(request.classes, request.place, self.witness.now, request.reboot)
        return reply["result"]

    def ended(self, classes, place, succeeded, output):
        """Takes in the end of a run. `place` is None for a trial."""
        self.witness.look()
        self.note("applied" if succeeded else "failed")
        self.seen["applied" if succeeded else "failed"] += 1
        for name in sorted(self.broken):
            if not succeeded and f"Exec[probe {name}]" in output:
                self.seen["failed step"] += 1
                self.witness.failed(name, place)
        self.witness.may_have_succeeded(set(with_includes(classes)) - self.broken)

    def conclude(self, request, result, since, answer):
        if result["state"] == "queued":
            result = self.daemon.outcome(result["request"])
        assert result["state"] in ("applied", "failed"), result
        self.ended(request.classes, request.place, result["state"] == "applied", result.get("reason") or "")
        if result["state"] == "applied":
            self.witness.check_applied(request.classes, request.place, since, answer)
        return result

    def answer_to(self, request):
        return "repeat applied" if request in self.requests else "applied"

    def flaw(self, classes, place):
        """What keeps a run of these classes from clearing anything."""
        gives = self.witness.moments[-1][place]["web"]
        return f"a run with {gives}" if "web" in classes and isinstance(gives, str) else None

    @contextlib.contextmanager
    def side_effects(self, classes, allowed):
        """Now and then, lets a step of the run change the site."""
        step = None
        if allowed and not self.host.damaged:
            if "fetch" in classes and self.chance(0.6):
                key, value = KEYS[self.random.choice(with_includes(self.cast))], self.fresh("fetched")
                write(self.host.root / "incoming", json.dumps({**self.host.data("current"), key: value}))
                self.tell(f"in the next run, a step of fetch sets {key} to {value} in current")
                step, sight = ("download", "fetch"), "fetch"
            elif "pair" in classes and self.chance(0.2):
                self.host.link("next", self.host.spare_version())
                self.tell(f"in the next run, a step of pair switches current to {self.host.spare_version()}")
                step, sight = ("switch", "pair"), "switch by a step"
        moment, had_dropin = self.witness.now, self.host.files()["dropin"][0]
        if step:
            self.host.arm(*step)
        yield step
        if step:
            self.host.disarm(*step)
            self.seen[sight] += self.witness.now != moment
        self.seen["purge"] += bool(had_dropin and "folder" in classes and not self.host.files()["dropin"][0])

    def send(self, request, calm=False):
        since, answer, flaw = self.witness.now, self.answer_to(request), self.flaw(request.classes, request.place)
        with self.side_effects(request.classes, not calm) as step:
            result = self.submit(request)
            result = result and self.conclude(request, result, since, answer)
            self.observe(clears_nothing=self.witness.now == since and flaw)
        if result and result["state"] == "applied" and not self.alarm and self.witness.now == since \
                and self.chance(0.25) and not step:
            self.true_repeat(request)
        return result

    def true_repeat(self, request):
        last_run = self.status["last_run"]
        self.seen["true repeat"] += 1
        result = self.conclude(request, self.submit(request), self.witness.now, "repeat applied")
        self.observe(raises_nothing="a true repeat")
        if result["state"] != "applied" or self.status["last_run"] != last_run:
            raise Violation("liveness: a true repeat ran", f"{result}, after {last_run}")

    def command(self, words, *sights, env=None):
        shown = [f"{name}={value}" for name, value in (env or {}).items()] + ["agent"]
        shown += [f'"{word}"' if " " in word else word.replace(f"{self.host.root}/", "") for word in words]
        self.tell(" ".join(shown), *sights)
        return self.host.start_command(words, env)

    def start_apply(self, classes, *options, sight, env=None, code=None):
        undo = self.chance(0.5 if self.broken.intersection(with_includes(classes)) else 0.05) and sight != "dry run"
        return self.command(["apply", *(code or ["--class", *classes]), *options, *["--rollback-on-failure"] * undo],
                            sight, undo and "rollback on failure", env=env)

    def start_trial(self, kinds):
        """Gives the command, the classes that it applies, and its kind."""
        classes, kind, options, env, code = self.some_classes(), self.random.choice(kinds), [], None, None
        if kind == "a parameter":
            name = self.random.choice(self.cast)
            classes, code = [name], ["-e", f"class {{ {name}: {KEYS[name].partition('::')[2]} => trial }}"]
            if name == "web" and self.chance(0.5):
                code = ["--class", "wrapper"]
        elif kind == "other data":
            options = ["--hieradata", self.host.hieradata(self.random.choice(("other", *FOLDERS)))]
        elif kind == "a fact":
            env = {"FACTER_kernel": "Trial"}
        elif kind == "tags":
            options = self.random.choice((["--tags", "file"], ["--tags", "exec"], ["--skip_tags", "file"]))
        else:
            options = ["--noop"]
        sight = "dry run" if kind == "noop" else f"trial of {kind}"
        return self.start_apply(classes, *options, sight=sight, env=env, code=code), classes, kind

    def end_manual_request(self, classes, uuid, since, succeeded, output):
        if succeeded or self.daemon.status()["config_target"] == uuid:
            self.witness.requested(classes, "current", since, False)
        self.ended(classes, "current", succeeded, output)
        if succeeded:
            self.witness.check_applied(classes, "current", since, "applied")

    # Events. One that returns False was not possible, and did nothing.

    def request(self):
        self.send(self.new_request())

    def repeat(self):
        if not self.requests:
            return False
        self.send(self.random.choice(self.requests + self.requests[-1:]))

    def manual_run(self, classes=None, calm=False):
        classes = classes or self.some_classes()
        flaw = self.flaw(classes, "current")
        with self.side_effects(classes, not calm):
            since = self.witness.now
            self.ended(classes, "current", *self.start_apply(classes, sight="manual run").finish())
            self.observe(clears_nothing=self.witness.now == since and flaw)

    def manual_request(self):
        classes, since = self.some_classes(), self.witness.now
        earlier = [request.uuid for request in self.requests]
        uuid = self.fresh("config")
        if earlier and not self.host.damaged and self.chance(0.3):
            uuid = self.random.choice(earlier)
        with self.side_effects(classes, True):
            command = self.start_apply(classes, "--config-uuid", uuid, sight="manual request")
            self.end_manual_request(classes, uuid, since, *command.finish())
            self.observe()

    def trial(self):
        command, classes, kind = self.start_trial(("a parameter", "other data", "a fact", "tags", "noop"))
        succeeded, output = command.finish()
        self.ended(classes if kind not in ("tags", "noop") else [], None, succeeded, output)
        self.observe(clears_nothing=kind in ("tags", "noop") and f"a run with {kind}",
                     raises_nothing=kind == "noop" and "a dry run")

    def rollback(self):
        if not self.status["last_run"]:
            return False
        words = ["rollback"]
        if self.chance(0.4):
            last = self.status["last_run"]["run"]
            words.append(str(max(1, last - self.random.randrange(3))))
        succeeded, _ = self.command(words + ["--force"] * self.chance(0.3)).finish()
        self.seen["rollback"] += succeeded
        self.note("done" if succeeded else "failed")
        self.observe()

    def change_data(self):
        folder = self.random.choice(("current",) * 4 + ("side", self.host.spare_version()))
        if not (data := self.host.data(folder)):
            return False
        key = KEYS[self.random.choice(with_includes(self.cast))]
        data[key] = self.random.choice((*VERSIONS, "shared")) if self.chance(0.25) else self.fresh("edit")
        self.host.set_data(folder, data)
        self.tell(f"set {key} to {data[key]} in {folder}", "data edit")

    def change_module(self):
        names = [name for name in self.cast if name in ("web", "pair")]
        if not names:
            return False
        text = self.fresh("edit")
        if self.random.choice(names) == "web":
            self.host.set_revision("current", text)
            self.tell(f"set the revision in web's manifest to {text} in current", "module edit")
        else:
            self.host.set_certificate("current", text)
            self.tell(f"set the module's certificate to {text} in current", "module edit")

    def change_link(self):
        version = self.host.spare_version()
        self.host.link("current", version)
        self.tell(f"switch current to {version}", "link switch")

    def unread(self, change):
        if change() is False:
            return False
        self.observe(raises_nothing="a change that no run has read")

    def edit_data(self):
        return self.unread(self.change_data)

    def edit_module(self):
        return self.unread(self.change_module)

    def switch_link(self):
        return self.unread(self.change_link)

    def any_run(self):
        while self.random.choice((self.request, self.repeat, self.manual_run, self.manual_request))() is False:
            pass

    def lose_data(self):
        if self.host.damaged:
            return False
        folder = "side" if self.chance(0.15) else os.readlink(self.host.current)
        name = self.random.choice((None, None, "system.yaml", "system.yaml", "."))
        if name:
            self.host.dangle(folder, name)
            self.tell(f"make {folder}/hieradata/{name} a dangling link", "lost data")
        else:
            self.host.empty_folder(folder)
            self.tell(f"empty {folder}/hieradata", "lost data")
        self.observe()
        self.any_run()
        if self.chance(0.7):
            self.mend()

    def spoil_data(self):
        if "web" not in self.cast or not (data := self.host.data("current")):
            return False
        key = self.random.choice(("web::error", "web::noop"))
        self.host.set_data("current", {**data, key: True})
        self.tell(f"set {key} in current", "spoilt data")
        self.observe()
        self.any_run()

    def break_step(self, run_it=True):
        name = self.random.choice(with_includes(self.cast))
        self.broken.add(name)
        self.host.arm("probe", name)
        self.tell(f"make a step of {name} fail from now on")
        if run_it and self.requests and self.chance(0.4):
            self.manual_run(self.requests[-1].classes)
            self.send(self.requests[-1])
        elif run_it:
            self.any_run()

    def mend(self):
        self.host.restore_data()
        for name in self.broken:
            self.host.disarm("probe", name)
        self.broken.clear()
        self.witness.failing.clear()
        for version in VERSIONS:
            if (data := self.host.data(version)).keys() != set(KEYS.values()):
                self.host.set_data(version, {key: data[key] for key in KEYS.values()})
        self.tell("mend all steps and data")
        self.observe()

    def catch_up(self):
        if not self.alarm:
            return False
        self.mend()
        if self.chance(0.5):
            self.manual_run(self.cast)
        else:
            self.send(self.new_request(self.cast, reboot=False))

    def waive(self):
        if not self.alarm:
            return False
        name = self.random.choice(self.cast)
        succeeded, _ = self.command(["alarms", "--waive", name, "--reason", "retired"]).finish()
        self.note("done" if succeeded else "failed")
        if succeeded:
            self.seen["waiver"] += 1
            self.witness.waived(name)
        self.observe()

    def restart(self, reboot=False):
        killed = self.chance(0.3)
        self.tell(f"{'kill' if killed else 'stop'} the daemon, {'reboot, ' * reboot}and start it",
                  "reboot" if reboot else "restart")
        (self.host.kill_daemon if killed else self.host.stop_daemon)()
        self.come_up(reboot)
        self.observe()

    def come_up(self, reboot):
        if reboot:
            self.host.new_boot()
            self.witness.boots += 1
        self.host.start_daemon()

    def reboot(self):
        self.restart(reboot=True)

    def reboot_story(self):
        """A wish, a boot and a run seldom meet by chance."""
        if self.chance(0.4):
            self.break_step(run_it=False)
        elif self.chance(0.5):
            self.edit_data()
        request = self.new_request(reboot=True)
        self.send(request)
        self.reboot()
        if self.broken:
            self.mend()
        elif self.chance(0.4):
            self.edit_data()
        if self.chance(0.5):
            self.manual_run(request.classes)
        else:
            self.send(request)

    def interrupt(self):
        """Holds a run at a step, and does something meanwhile."""
        if self.chance(0.5):
            self.edit_data()
        (self.interrupt_request if self.chance(0.55) else self.interrupt_command)()
        self.observe()

    def meanwhile(self):
        """Changes the site, or sends a request. Gives what conclude() needs if that is still to end."""
        if self.chance(0.5):
            while self.random.choice((self.change_data, self.change_module, self.change_link))() is False:
                pass
            self.seen["change in mid-run"] += 1
            self.witness.look()
            return None
        self.seen["request in mid-run"] += 1
        request = self.random.choice(self.requests) if self.requests and self.chance(0.4) else self.new_request()
        answer, result = self.answer_to(request), self.submit(request)
        if result and result["state"] != "queued":
            self.conclude(request, result, self.witness.now, answer)
            return None
        return result and (request, result, self.witness.now, answer)

    def interrupt_request(self):
        request, since, later = self.new_request(), self.witness.now, None
        name = self.random.choice(with_includes(request.classes))
        with self.host.gate(name) as reached, self.daemon.connect() as client:
            if not (result := self.submit(request)):
                return
            client.send({"method": "request_status", "wait": True, "args": {"request": result["request"]}})
            if reached(client.socket):
                self.note(f"held at the gate of {name}")
                fate = self.random.choice(("daemon", "worker", None, None))
                if fate == "daemon":
                    reboot = self.chance(0.3)
                    self.tell(f"kill the daemon, {'reboot, ' * reboot}and start it", "daemon killed")
                    self.host.kill_daemon()
                    self.witness.may_have_succeeded(set(with_includes(request.classes)) - self.broken - {name})
                    self.come_up(reboot)
                elif fate == "worker":
                    self.tell("kill the worker", "worker killed")
                    os.kill(self.daemon.child(self.host.site.agent.name[:15]), signal.SIGKILL)
                else:
                    later = self.meanwhile()
                self.tell(f"wait for {request.uuid}")
        if later:
            self.overlap(request.classes, request.place, since)
            self.conclude(*later)
        else:
            self.conclude(request, result, since, "applied")

    def overlap(self, classes, place, since):
        """The next run starts at once, so the files that this one leaves cannot be seen. It may have succeeded."""
        for each in [place] if place else PLACES:
            self.witness.may_have_succeeded(set(with_includes(classes)) - self.broken,
                                            self.witness.moments[since][each])
        self.note("then the request behind it")

    def interrupt_command(self):
        since, later, place = self.witness.now, None, "current"
        trial = self.chance(0.5)
        name = self.random.choice(with_includes(self.cast))
        with self.host.gate(name) as reached:
            if trial:
                command, classes, _ = self.start_trial(("a parameter", "other data", "a fact"))
                place = None
            else:
                classes = self.cast
                command = self.start_apply(classes, sight="manual run")
            if reached(command):
                self.note(f"held at the gate of {name}")
                if self.chance(0.55):
                    self.tell("kill it", "manual run killed")
                    command.process.kill()
                else:
                    later = self.meanwhile()
                    self.tell("wait for the manual run")
        outcome = command.finish()
        if later:
            self.overlap(classes, place, since)
            self.conclude(*later)
        else:
            self.ended(classes, place, *outcome)

    def recover(self):
        """With all faults mended, asking for everything again must clear the alarm."""
        self.mend()
        classes = [name for name in CLASSES if name in with_includes(self.cast)]
        groups = [[name] for name in classes] if len(classes) < 3 and self.chance(0.3) else [classes]
        requests = [self.new_request(group, "current", False) for group in groups]
        for request in requests:
            if (result := self.send(request, calm=True))["state"] != "applied":
                raise Violation("liveness: a sound request failed", str(result))
        if self.alarm and any(request.reboot for request in self.requests):
            self.reboot()
            if self.chance(0.5):
                self.manual_run(classes, calm=True)
            else:
                for request in requests:
                    self.send(request, calm=True)
        # The rollback of a trial makes the trial's own class owed, and nobody will ever request that.
        if [owed["class"] for owed in self.status["owed"]] == ["wrapper"]:
            self.command(["alarms", "--waive", "wrapper", "--reason", "a trial"]).finish()
            self.observe()
        if self.alarm:
            raise Violation("liveness: the alarm does not clear", str(self.status["owed"]))
        self.seen["cleared at the end"] += 1


def play(agent, seeds):
    folder = Path("/mnt")
    run("mount", "-t", "tmpfs", "-o", "mode=0755", "tmpfs", folder)
    boot_id, seen, failures = folder / "boot_id", collections.Counter(), []
    boot_id.touch()
    run("mount", "--bind", boot_id, "/proc/sys/kernel/random/boot_id")
    for seed in seeds:
        with contextlib.closing(Host(folder / str(seed), agent, boot_id)) as host:
            host.new_boot()
            sequence = Sequence(seed, host, seen)
            try:
                sequence.play()
            except Violation as violation:
                failures.append({"seed": seed, "kind": violation.kind, "story": [*sequence.story, str(violation)]})
            except Exception:
                failures.append({"seed": seed, "kind": "the sequence broke off",
                                 "story": [*sequence.story, traceback.format_exc(), host.daemon.output()[-1000:]]})
            seen["events"] += len(sequence.story)
    return {"seen": seen, "failures": failures}


if __name__ == "__main__":
    json.dump(play(Path(sys.argv[1]), map(int, sys.argv[2:])), sys.stdout)
