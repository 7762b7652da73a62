class { 'jenkins': executors => 2, config_hash => { 'JENKINS_PORT' => { 'value' => '8082' } } }
jenkins::plugin { 'git': version => '5.2.0' }
