type Tree = Variant[Integer[0], Array[Tree], Struct[{ a => Optional[Tree] }]]
function first(Array $list, *$rest) >> Any { $list.each |$x| { if $x { return($x) } } }
[$a, $b] = [{ k => [1, 2.5] } + { j => undef }, [3, 1, 2].sort - [1] << 'x']
$c = case $a { Tree: { 1 } { k => [1, default] }: { 2 } default: { 'abc' ? { /(b)/ => $1[0, -1] } } }
notify { 'n': message => [first($b), 7 % 2 << 3, 'a' in $b, type($a, 'generalized'), String($a, '%#p'),
  $b.reduce('') |$m, $x| { "${m}${x}" }, Integer[1, 9].step(2).map |$i| { if $i > 5 { break() } next($i) },
  Timestamp('2020-01-02').strftime('%F') , Timespan(90) * 2, Sensitive('s').unwrap, Binary('aGk='),
  sprintf('%05.1f', 2), 'a,b'.split(',').unique.slice(2), $a.tree_each.map |$x| { $x }, $a.dig('k', 0)] }
