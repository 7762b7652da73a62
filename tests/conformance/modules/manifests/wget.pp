include wget
wget::fetch { 'http://127.0.0.1:8000/shop.tar.gz': destination => '/var/tmp/', timeout => 15, cache_dir => '/var/cache/wget' }
