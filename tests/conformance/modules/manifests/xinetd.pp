include xinetd
xinetd::service { 'hello': port => '7070', server => '/bin/echo', server_args => 'hello', service_type => 'UNLISTED', bind => '127.0.0.1' }
