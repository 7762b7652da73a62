assert_type(Integer, 'a')
# ---
assert_type(Integer[1, 10], 11)
# ---
assert_type(Optional[String], 1)
# ---
assert_type(Variant[String, Boolean, Array], 1.5)
# ---
assert_type(String[1], '')
# ---
assert_type(Optional[Enum[present, absent]], 'presnet')
# ---
type Port = Integer[0, 65535]
assert_type(Hash[String, Array[Port]], {web => [80, 70000]})
# ---
assert_type(Array[String, 1], [])
# ---
assert_type(Struct[{name => String, port => Optional[Integer]}], {port => 1})
# ---
assert_type(Optional[Struct[{name => String}]], {name => a, nmae => b})
# ---
assert_type(Pattern[/^x/], Sensitive("pass'word").unwrap)
# ---
assert_type(Sensitive[Integer[1, 5]], Sensitive('hunter2'))
# ---
split('a')
# ---
regsubst('a', /a/, 1)
# ---
[1].each
# ---
[1].each |$a, $b, $c| { }
# ---
Integer('ten')
