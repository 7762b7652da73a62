"""agent facts: precedence, laziness, StarlingX's facts, and no network. Values are compared with Facter's elsewhere."""

import json
import os


def test_names_may_be_dotted_and_legacy(site):
    assert site.run("facts", "kernel").stdout == "Linux\n"
    facts = site.json("facts", "os.family", "osfamily", "identity.uid", "clientcert")
    assert facts["os.family"] == facts["osfamily"] and facts["identity.uid"] == os.geteuid()
    assert "did you mean 'osfamily'" in site.run("facts", "osfamly", status=1).stderr


def test_variables_win_over_external_facts_which_win_over_core(site):
    site.write("modules/m/facts.d/a.txt", b"\xef\xbb\xbfkernel=Plan9\r\nrack=7\r\n")
    site.write("modules/m/facts.d/b", "#!/bin/sh\necho '{\"zones\": [1]}'\n", mode=0o755)
    assert site.json("facts", "kernel", "rack", "zones", env={"FACTER_RACK": "8"}) == {
        "kernel": "Plan9", "rack": "8", "zones": [1]}


def test_a_broken_file_matters_only_for_a_fact_that_nothing_else_gives(site):
    site.write("modules/m/facts.d/a.txt", "row=1")
    site.write("modules/m/facts.d/c.yaml", 'rack: "Lin')
    done = site.run("facts", "kernel", "row", "--json")
    assert json.loads(done.stdout) == {"kernel": "Linux", "row": "1"} and "c.yaml:" in done.stderr
    assert "nothing gives the fact 'rack'" in site.run("facts", "rack", status=1).stderr


def test_nothing_is_gathered_until_a_fact_is_read(site):
    site.write("modules/m/facts.d/probe", "#!/bin/sh\necho x >>@OUT@/runs\necho rack=7\n", mode=0o755)
    site.define("quiet", {"file": {"title": site.out / "a", "content": "a"}})
    site.define("curious", {"file": {"title": site.out / "b", "content": "%{facts.rack} %{rack} %{::kernel}"}})
    site.apply("quiet")
    assert not (site.out / "runs").exists()
    site.apply("curious")
    assert (site.out / "b").read_text() == "7 7 Linux" and (site.out / "runs").read_text() == "x\n"


def test_a_file_replaces_all_gathering(site):
    for text in ('{"kernel": "Hurd"}', '{"name": "host", "values": {"kernel": "Hurd"}}'):
        path = site.write("facts.json", text)
        assert site.json("facts", "--facts", path, env={"FACTER_rack": "8"}) == {"kernel": "Hurd"}


def test_starlingxs_facts_come_from_platform_conf(site):
    site.configure(paths={"platform_conf": site.root / "platform.conf"})
    site.run("facts", "is_worker_subfunction", status=1)
    site.write("platform.conf", "nodetype=controller\nsubfunction=controller,worker\n")
    expected = {"personality": "controller", "subfunction": "controller,worker", "is_controller_subfunction": True,
                "is_worker_subfunction": True, "is_storage_subfunction": False, "is_lowlatency_subfunction": False}
    assert site.json("facts", *expected) == expected


def test_the_hosts_name_is_found_without_dns(site, throwaway):
    site.write("ask.py", """
        import select, socket, subprocess, sys
        server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        server.bind(("127.0.0.1", 53))
        subprocess.run(sys.argv[1:], check=True)
        assert not select.select([server], [], [], 0)[0], "the name server was asked"
        """)
    done = throwaway("""
        echo '127.0.0.1 localhost' >/etc/hosts
        printf 'nameserver 127.0.0.1\\nsearch example.org other.org\\n' >/etc/resolv.conf
        /usr/bin/python3 ask.py "$AGENT" facts --include_legacy_facts --config /dev/null --modulepath modules
        """)
    for name in ("fqdn", "clientcert"):
        assert f'{name} => "controller-0.example.org"' in done.stdout
