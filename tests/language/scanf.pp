# Debian's Puppet lacks the library behind scanf. The expected values are those of C's scanf.
warning(scanf('12 ab 3.5', '%d %s %f'))
warning(scanf('ff:17 0x1F 017', '%x:%o%i%i'))
warning(scanf('1 2', '%*d %d'), scanf('a', 'b%d'), scanf('7 x', '%d %d'))
warning(scanf('123456', '%2d%3d'), scanf('ab12', '%[a-z]%d'), scanf('é z', '%c%c%c'), scanf('50% 1', '%d%% %d'))
warning(scanf('42', '%i') |$numbers| { $numbers[0] + 1 })
