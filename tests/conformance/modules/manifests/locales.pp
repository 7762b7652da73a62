class { 'locales': default_locale => 'en_US.UTF-8', locales => ['en_US.UTF-8 UTF-8'], lc_time => 'C.UTF-8' }
