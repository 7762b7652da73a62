Array(Integer[1, 9000000000])
