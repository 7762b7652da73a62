stage { 'pre': before => Stage['main'] }
class base ($size = 1) { $v = 'base' file { '/a/': mode => '0644', alias => 'a' } }
class heir inherits base { File['/a'] { mode => undef, tag +> 'x' } contain shop }
class early { tag('t') notify { "${title} ${tagged('t')} ${base::v}": } }
node /^ho(st)$/, default { include heir, steps class { 'early': stage => pre } require shop }
