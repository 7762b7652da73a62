class { 'filebeat': outputs => { 'logstash' => { 'hosts' => ['127.0.0.1:5044'], 'loadbalance' => true } } }
filebeat::input { 'system': paths => ['/var/log/syslog'], doc_type => 'syslog' }
