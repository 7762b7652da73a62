!!omap
- a: !!omap [{b: 1}]
- {{ c }}: [2]
