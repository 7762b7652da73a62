"""A shipped site whose own hiera.yaml names the host, its personality and its labels."""

import pytest
from support.site import Site


@pytest.mark.slow
def test_each_host_reads_its_own_levels(fleet):
    fleet.empower()
    host = fleet.add("worker-0", ["web", "db"], ["zone=a"])
    checkout = Site(fleet.folder / "checkout", fleet.agent)
    checkout.write("hieradata/hiera.yaml", """
        version: 5
        hierarchy:
          - {name: all, paths: ["%{this_host.name}.yaml", "%{this_host.labels.zone}.yaml", "%{personality}.yaml"]}
          - {name: common, path: common.yaml}
    """)
    for name, key in (("worker-0", "host"), ("a", "zone"), ("web", "role"), ("db", "role")):
        checkout.write(f"hieradata/data/{name}.yaml", f"c::{key}: {name}\n")
    checkout.write("hieradata/data/common.yml", "")
    checkout.write("hieradata/data/common.yaml", """
        class_definitions:
          c:
            parameters: {host: {}, zone: {}, role: {}}
            steps: [file: {title: "@HOST@/c", content: "%{host} %{zone} %{role}"}]
        """.replace("@HOST@", str(host.site.out)))
    for options, role in (((), "web"), (("--personality", "db"), "db")):
        assert fleet.states("--site", checkout.root, "--class", "c", *options) == {"worker-0": "applied"}
        assert (host.site.out / "c").read_text() == f"worker-0 a {role}"
