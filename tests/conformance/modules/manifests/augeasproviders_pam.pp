pam { 'limits for su': ensure => present, service => 'su', type => 'session', control => 'required', module => 'pam_umask.so', arguments => ['umask=027'], position => 'after module pam_limits.so' }
pam { 'no mail notice': ensure => absent, service => 'login', type => 'session', module => 'pam_mail.so' }
