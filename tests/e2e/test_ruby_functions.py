"""Functions that modules write in Ruby."""

import pytest
from support.ruby import error_of, module, parameters, use_debian_modules, value_of


@pytest.fixture(autouse=True)
def functions(site):
    module(site, {
        "types/small.pp": "type Demo::Small = Integer[0, 9]",
        "lib/puppet/functions/demo/kind.rb": """
            Puppet::Functions.create_function(:'demo::kind') do
              local_types { type "Word = Pattern[/\\\\A[A-Za-z]+\\\\z/]" }
              dispatch(:small) { param 'Demo::Small', :number }
              dispatch(:words) { required_repeated_param 'Word', :words }
              dispatch(:twice) { param 'Any', :value; block_param 'Callable[1,1]', :block; return_type 'Integer' }
              argument_mismatch(:no_floats) { param 'Float', :number }
              def small(_) 'small' end
              def words(*words) call_function('join', words, '+') end
              def twice(value) yield(yield(value)) end
              def no_floats(_) 'takes no floats' end
            end""",
        "lib/puppet/functions/echo.rb": "Puppet::Functions.create_function(:echo) { def echo(value) value end }",
        "lib/puppet/functions/broken.rb": "raise 'never needed'",
        "lib/puppet/parser/functions/old.rb": """
            module Puppet::Parser::Functions
              newfunction(:old, type: :rvalue, arity: -2) { |args| return [args, lookupvar('kernel'), :undef] }
            end"""})


def test_the_first_signature_that_fits_is_called(site):
    assert value_of(site, "[demo::kind(3), demo::kind('a', 'b'), demo::kind(3) |$n| { $n * $n }]") == [
        "small", "a+b", 81]


@pytest.mark.parametrize("call, cause", [
    ("demo::kind(10)", "'demo::kind' expects one of"),
    ("demo::kind(1.5)", "'demo::kind' takes no floats"),
    ("demo::kind(1) |$a, $b| { 1 }", "expects a block that is a Callable[1,1]"),
    ("demo::kind(1) |$a| { 'text' }", "the value returned by 'demo::kind' expects an Integer"),
    ("demo::kind(1) |$a| { fail('from the lambda') }", "from the lambda"),
    ("echo()", "'echo' expects 1 argument(s), got 0"),
    ("old()", "old() takes at least 1 argument"),
])
def test_a_wrong_call(site, call, cause):
    assert cause in error_of(site, call)


def test_every_kind_of_value_comes_back_the_same(site):
    values = "[undef, default, -1, 0.1, /a/, Binary('AQI='), Integer[1], File['/a'], Timestamp(5), Timespan(5)]"
    assert value_of(site, f"echo({values}) == {values} and echo(Sensitive(1)) =~ Sensitive[Integer]") is True


def test_the_legacy_api_gets_older_values(site):
    assert value_of(site, "old(undef, [undef], /a/)") == [["", [None], "/a/"], "Linux", None]


def test_stdlib_reaches_the_catalog(site):
    use_debian_modules(site, "stdlib")
    found = parameters(site, """
        user { 'ann': uid => 7 }
        ensure_resource('user', ['ann', 'bob'], {'uid' => 7})
        ensure_packages(['vim', 'vim'])
        notify { 'result': message => [getparam(User['bob'], 'uid'), defined_with_params(User['ann'], {'uid' => 8})] }
        """)
    assert found["bob"] == {"uid": 7}
    assert found["vim"] in ({"ensure": "installed"}, {"ensure": "present"})  # By the release of stdlib.
    assert found["result"]["message"] == [7, False]


def test_assert_private(site):
    use_debian_modules(site, "stdlib")
    module(site, {"manifests/init.pp": "class demo { include demo::inner }",
                  "manifests/inner.pp": "class demo::inner { assert_private() }"})
    assert "Demo::Inner" in parameters(site, "include demo")
    assert "Class demo::inner is private" in error_of(site, "1", "include demo::inner")


def test_a_missing_constant_is_harmless_in_a_rescue_list_alone(site):
    module(site, {"lib/puppet/functions/guarded.rb": """
        Puppet::Functions.create_function(:guarded) do
          def guarded(text)
            Integer(text)
          rescue Puppet::Forge::Errors::ForgeError,
                 ArgumentError
            text == 'use' ? Puppet::Forge::Errors::ForgeError : 'rescued'
          end
        end"""})
    assert value_of(site, "[guarded('1'), guarded('x')]") == [1, "rescued"]
    assert "Puppet::Forge is not supported" in error_of(site, "guarded('use')")


def test_a_function_keeps_its_cache_for_the_run(site):
    module(site, {"lib/puppet/functions/tally.rb": """
        Puppet::Functions.create_function(:tally, Puppet::Functions::InternalFunction) do
          dispatch(:tally) { cache_param }
          def tally(cache)
            cache.retrieve(self).then { |own| own[:calls] = own.fetch(:calls, 0) + 1 }
          end
        end"""})
    assert value_of(site, "[tally(), tally()]") == [1, 2]


def test_a_file_that_replaces_a_link_takes_no_mode_from_it(site):
    link = site.out / "link"
    link.symlink_to(site.write("out/target", "old", 0o755))
    module(site, {"lib/puppet/functions/replace.rb": """
        Puppet::Functions.create_function(:replace) do
          def replace(path) Puppet::Util.replace_file(path, 0o600) { |file| file.write('new') }.to_s end
        end"""})
    value_of(site, f"replace('{link}')")
    assert (link.read_text(), link.lstat().st_mode & 0o777) == ("new", 0o600)
