"""What a user may conclude from a clear alarm or an `applied`, knowing only what was asked and what is on disk."""

import collections

from support.alarm_host import FILES, PLACES, with_includes

# `since` is a moment, and `through` the classes that the request named and that bring this one along.
Claim = collections.namedtuple("Claim", "place since through")


class Violation(Exception):
    def __init__(self, kind, detail):
        super().__init__(detail)
        self.kind = kind


class Witness:
    def __init__(self, host):
        self.host = host
        self.moments = []       # What each place gave, from one change of the site to the next.
        self.claims = {}        # Each class's latest request.
        self.reached = {}       # The moment whose data a class was last vouched for with.
        self.boots = 0
        self.first_boot = {}    # For a class and its content, the boot in which it may first have succeeded.
        self.wishes = set()     # The classes that await a reboot.
        self.failing = set()    # Those whose failing step has been met on their requested data, and not mended.
        self.look()

    def look(self):
        """Called after each change that the site may have had."""
        moment = {place: self.host.gives(place) for place in PLACES}
        if self.moments[-1:] != [moment]:
            self.moments.append(moment)

    @property
    def now(self):
        return len(self.moments) - 1

    def requested(self, classes, place, since, reboot):
        for name in with_includes(classes):
            self.claims[name] = Claim(place, since, {each for each in classes if name in with_includes([each])})
            self.reached[name] = since
        if reboot:
            self.wishes.update(classes)

    def waived(self, name):
        self.wishes.discard(name)
        self.claims.pop(name, None)
        for other, claim in list(self.claims.items()):
            claim.through.discard(name)
            if not claim.through:
                del self.claims[other]

    def failed(self, name, place):
        if name in self.claims and self.claims[name].place == place:
            self.failing.add(name)

    def may_have_succeeded(self, classes, files=None):
        files = files or self.host.files()
        for name in classes:
            first = self.first_boot.setdefault((name, files[name]), self.boots)
            if first < self.boots and name in self.claims and self.matches(name, files[name]):
                self.wishes.discard(name)

    def matches(self, name, content):
        """The moments since a class's request at which its place gave this content."""
        place, since, _ = self.claims[name]
        return [moment for moment in range(since, self.now + 1) if self.moments[moment][place][name] == content]

    def check_applied(self, classes, place, since, answer):
        files = self.host.files()
        for name in with_includes(classes):
            if files[name] != self.moments[-1][place][name]:
                overtaken = any(files[name] == moment[place][name] for moment in self.moments[since:])
                self.blame(answer, name, files[name], place, self.now, overtaken and "data that changed in mid-run")
            if name in self.failing:
                raise Violation(f"{answer}: a class whose latest run failed", f"{name} failed, and would fail again")

    def check_clear(self):
        files = self.host.files()
        for name, claim in sorted(self.claims.items()):
            moments = self.matches(name, files[name])
            if not moments:
                self.blame("clear", name, files[name], claim.place, claim.since)
            moments = [moment for moment in moments if moment >= self.reached[name]]
            if not moments:
                self.blame("clear", name, files[name], claim.place, self.reached[name], "a step back to older data")
            self.reached[name] = moments[0]
            if name in self.wishes and self.first_boot.get((name, files[name]), self.boots) == self.boots:
                raise Violation("clear: no boot since the change", f"{name} first had {files[name]} in this boot")
        self.wishes.clear()

    def blame(self, answer, name, content, place, since, fault=None):
        allowed = list(dict.fromkeys(moment[place][name] for moment in self.moments[since:]))
        raise Violation(f"{answer}: {fault or self.fault(name, content, place, allowed)}",
                        f"{name} has {dict(zip(FILES[name], content))}, where {place} gives "
                        + " or ".join(map(str, allowed)))

    def fault(self, name, content, place, allowed):
        """Names what is wrong. It has no say in whether something is."""
        words = " ".join(filter(None, content)).split()
        for word, fault in (("trial", "a trial's parameter"), ("Trial", "a trial's fact"), ("default", "defaults")):
            if word in words:
                return fault
        if isinstance(allowed[-1], str):
            return allowed[-1]
        if None in content:
            return "a purged file" if name == "dropin" else "a missing file"
        if any(moment[place][name] == content for moment in self.moments):
            return "older data"
        if any(gives[name] == content for moment in self.moments for gives in moment.values()):
            return "another folder's data"
        return "a key and a certificate that never went together" if name == "pair" else "a mix of versions"
