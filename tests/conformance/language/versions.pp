# What Puppet's versions, or their settings, may disagree on.

#? parameters with capitals
class a($vm_2M_pages = 1, $otherName = 2, $third_X = undef) { notify { "${vm_2M_pages} ${otherName}": } }
define d($someThing = 1) { notify { "d ${someThing}": } }
include a
d { 'x': }
#? parameters with capitals, given
class a($vm_2M_pages = 1) { notify { "${vm_2M_pages}": } }
define d($someThing = 1) { notify { "d ${someThing}": } }
class { 'a': vm_2M_pages => 3 }
d { 'x': someThing => 4 }
#? keys that are not strings
class a($h = {default => 1, 'b' => 2}, $i = {1 => 2, true => 3, undef => 4, [1] => 5, 1.5 => 1}) { }
include a
#? default as a key
class a($h = {default => {'a' => default}, 'b' => 2}) { }
include a
#? values that JSON lacks
class a($v = [default, /a/, Integer[1], Binary('YQ=='), Timespan(1), Timestamp(1)]) { }
include a
#? a nested Sensitive
class a($v = [Sensitive('a')], $w = Sensitive('b'), $x = {'k' => Sensitive(1)}) { }
include a
#? numbers with commas in YAML
notify { 'n': message => lookup('numbers') }
#? an unknown variable in data
notify { lookup('unknown_variable'): }
#? an unknown top variable in data
notify { lookup('unknown_top_variable'): }
#? an unknown variable of a class in data
notify { lookup('unknown_class_variable'): }
#? an unknown fact or key in data
notify { [lookup('unknown_fact'), "${lookup('unknown_key')}2"]: }
#? an unknown variable in ERB
notify { inline_template('a<%= @nothing %>'): }
#? an unknown variable through ERB's scope
notify { inline_template('a<%= scope["nothing"] %>'): }
#? a string as a number
notify { "${'1' + 2}": }
#? a string as an index
notify { "${[1, 2]['1']}": }
#? a repeated key
if false { $a = {a => 1, a => 2} }
#? a late override
define d($a = 1) { }
define late { D['x'] { a => 2 } }
d { 'x': }
late { 'y': }
#? a late collector
define d($a = 1) { }
define late { D <| |> { a => 2 } }
d { 'x': }
late { 'y': }
#? a module's function with a core function's name
notify { camelcase('a_b'): }
#? a function that only stdlib had
notify { upcase('a'): }
#? undef inside an argument of a legacy function
notify { shop_inspect(undef, [undef], {'a' => undef, undef => [undef]}): }
#? undef inside a parameter
define d($a) {
  notify { inline_template('<%= @a.inspect %>'): message => ["${a}", $a[0] == undef, $a[0] =~ Undef, !$a[0], "${$a[0]}."] }
  notify { 'more': message => [String($a), join($a, ','), $a.filter |$x| { $x != undef }, $a[0].lest || { 'none' }] }
}
d { 'x': a => [undef, {'k' => undef}] }
#? undef inside a class's parameter
class a($given, $own = {'k' => undef}) { notify { inline_template('<%= @given.inspect %> <%= @own.inspect %>'): } }
class { 'a': given => {'k' => undef} }
#? undef inside create_resources
define d($a, $b = 1) { notify { inline_template('<%= @a.inspect %> <%= @b.inspect %>'): } }
create_resources('d', {'x' => {'a' => {'k' => undef}, 'b' => undef}})
#? filter with a result that is only truthy
notify { 'n': message => [[1, 2].filter |$x| { $x }, {a => 1}.filter |$k, $v| { $v }, ['a'].filter |$x| { $x =~ /a/ }] }
#? fqdn_rand
notify { 'n': message => [fqdn_rand(1000), fqdn_rand(1000, 'a'), fqdn_rand(1000, 'a', true), fqdn_rand(1000, 1, 2, [3])] }
#? a longer or empty string as a character
notify { sprintf('<%-3c|%2c>', 'éa', ''): }
#? digest
notify { digest('a'): }
#? Sensitive in EPP
notify { 'n': message => inline_epp('a <%= Sensitive("b") %>') }
#? comments in EPP
notify { 'n': message => inline_epp("a  <%# one %> b  <%#- two -%> \nc\n  <%# three %>\n") }
#? Sensitives compared
$s = Sensitive('a')
notify { 'n': message => [$s == $s, $s == Sensitive('a'), [$s] == [Sensitive('a')]] }
#? unwrap of a plain value
notify { 'a'.unwrap: }
#? split of a Sensitive
notify { 'n': message => Sensitive('a,b').split(',').unwrap }
#? regsubst of a Sensitive
notify { 'n': message => Sensitive('a,b').regsubst(',', '-').unwrap }
#? min and max of times
notify { 'n': message => "${max(Timespan(864000), Timespan(172800))} ${min([Timespan(864000), Timespan(172800)])}" }
#? convert_to with arguments
notify { 'n': message => '10'.convert_to(Integer, 16) }
#? binaries added
notify { "${Binary('YQ==') + Binary('Yg==')}": }
#? a quoted string
notify { String('a', '%#p'): }
#? Deferred as a type
notify { "${1 =~ Deferred}": }
#? a statement at the top of a module's file
include shop::stray
#? a class with a newer data type's name
class timestamp { }
include timestamp
#? tags in ERB
notify { inline_template('<%= tags.sort.join(",") %>'): }
#? an undefined tag
notify { 'a': tag => ['b', undef] }
#? trusted and settings
notify { 'n': message => [$trusted.keys, "${settings::strict}", $settings::strict_variables] }
#? Deferred in a catalog
class a($v = [Deferred('f'), Deferred('g', [Deferred('h', [1]), Sensitive('a')])]) { }
include a
#? facts through get and getvar
notify { 'n': message => [
  $facts.get('os.name'), $facts.get('none', 1), getvar('facts.os.family'), getvar('os.none', 2), getvar('::none', 3),
] }
#? find_template
notify { 'n': message => find_template('shop/hello.epp') =~ /hello.epp$/ }
#? a heredoc that is no manifest
notify { @(END:pp): }
class {
END
#? a package's provider
package { 'a': provider => 'apt' }
package { 'b': provider => 'apt', name => 'c' }
