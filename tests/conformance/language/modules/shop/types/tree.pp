type Shop::Tree = Array[Variant[Shop::Port, Shop::Tree]]
