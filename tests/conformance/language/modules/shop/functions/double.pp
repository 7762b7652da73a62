function shop::double(Numeric $number) >> Numeric { $number * 2 }
