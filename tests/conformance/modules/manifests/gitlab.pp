class { 'gitlab': external_url => 'http://git.example.test', gitlab_rails => { 'time_zone' => 'UTC', 'backup_keep_time' => 604800 }, nginx => { 'listen_port' => 8083 } }
