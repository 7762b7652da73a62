class shop::params { $owner = 'ops' }
