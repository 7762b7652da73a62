include limits
limits::limits { '*/nofile': soft => 4096, hard => 65536 }
limits::limits { 'daemon/nproc': both => 512 }
