"""What a release stored opens whole in every later one. stored/ has an archive for each format."""

import json

import pytest

from support.site import ROOT

ARCHIVES = sorted((ROOT / "tests/e2e/stored").glob("format-*.tar.gz"))


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_history_alarm_queue_and_journal_carry_over(site, throwaway, archive):
    throwaway(f"""
        tar --extract --directory /srv --file {archive}
        agent() {{ "$AGENT" "$1" --config /srv/stored/agent.conf "${{@:2}}"; }}
        agent runs --json >out/runs
        agent alarms --json >out/alarms || true
        agent log 2 >out/log
        agent why /srv/stored/managed >out/why
        agent drift

        "$AGENT" serve --config /srv/stored/agent.conf &
        until [ -e /srv/stored/late ]; do sleep 0.05; done
        touch /srv/stored/flag
        agent apply --class fails
        agent status --json >out/status
        kill $!; wait $!

        agent rollback 1
        cp -p /srv/stored/managed out/
    """)

    def read(name):
        return (site.out / name).read_text()
    assert [(run["classes"], run["state"]) for run in json.loads(read("runs"))] == [
        (["stops"], "applied"), (["fails"], "failed"), (["writes"], "applied")]
    assert "needs a flag" in json.loads(read("alarms"))[0]["reason_text"] and "needs a flag" in read("log")
    assert "writes::text" in read("why") and "run 1" in read("why")
    assert json.loads(read("status"))["config_applied"] == "last"
    assert read("managed") == "old\n" and (site.out / "managed").stat().st_mode & 0o777 == 0o644
