define d { d { String(Integer($title) + 1): } } d { '0': }
