"""A host of a fleet whose every word a test chooses."""

import time

from support.site import wait_until


class StandIn:
    """A host that is only its records on the broker. With no `level` it is one of the first release."""

    def __init__(self, fleet, name, **identity):
        self.fleet, self.name, self.key = fleet, name, fleet.make_key(name)
        # The operator makes the streams: first that of the hosts, and then that of its reports.
        fleet.listed()
        fleet.publish("hosts", fleet.seal("identity", {"host": name, "personalities": ["worker"], "labels": [],
                                                       "instance": "first", "serial": 1, **identity}, self.key))
        wait_until(lambda: name in fleet.listed(), f"{name} to be listed")

    def report(self, **fields):
        self.fleet.publish(f"reports:{self.name}", self.fleet.seal("report", {
            "instance": "first", "sent_ms": int(time.time() * 1000), "interval_seconds": 60, **fields}, self.key))
