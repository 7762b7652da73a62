"""A run that needs something unsupported goes whole to the real Puppet, if agent.conf allows it."""

import pytest

pytestmark = pytest.mark.once


@pytest.fixture
def site(site, agent):
    site.write("hieradata/controller-0.yaml", "legacy::word: from the host's level\n")
    site.write("modules/legacy/manifests/init.pp", """
        class legacy (String $word, String $command = '/bin/true') {
          file { '@OUT@/first': content => $word }
          exec { $command: schedule => 'puppet' }
        }
    """)
    return site


def test_it_is_off_by_default(site):
    assert "'schedule' is not supported" in site.apply("legacy", status=1).stderr
    assert not (site.out / "first").exists()


def test_an_ordinary_error_is_never_handed_over(site):
    site.configure(puppet_fallback=True)
    assert "Puppet" not in site.apply("legasy", status=1).stderr


def test_a_class_with_a_sandbox_is_never_handed_over(site, throwaway):
    site.configure(puppet_fallback=True, classes=[{"name": "legacy", "sandbox": "strict"}])
    assert "must have the sandbox 'strict'" in throwaway("agent apply --class legacy", status=1).stderr


def test_puppet_gets_the_same_data_and_its_success_clears_the_alarm(site, throwaway):
    site.configure(puppet_fallback=True)
    done = throwaway("agent apply --class legacy --config-uuid 013255f8-5568-4260-92c3-b91acbeeb274")
    assert "handing this run to Puppet, because" in done.stderr and "'schedule'" in done.stderr
    assert (site.out / "first").read_text() == "from the host's level"
    assert site.json("alarms") == []


def test_puppets_failure_is_the_runs(site, throwaway):
    site.configure(puppet_fallback=True, paths={"entry_manifest": site.write("entry.pp", "lookup('classes').include")})
    site.write("hieradata/global.yaml", "legacy::command: /bin/false\n")
    done = throwaway("agent apply --class legacy --config-uuid 013255f8-5568-4260-92c3-b91acbeeb274", status=1)
    assert "Puppet failed: '/bin/false' returned 1" in done.stderr
    assert "/bin/false" in site.json("alarms")[0]["reason_text"]
