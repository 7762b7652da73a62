include ca_cert
ca_cert::ca { 'office': source => 'file:///usr/share/ca-certificates/mozilla/ISRG_Root_X1.crt' }
