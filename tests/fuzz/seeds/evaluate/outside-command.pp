generate('/usr/bin/touch', 'escaped')
