file('/dev/zero', 'shop/../../../../dev/zero')
