call(['inline', 'template'].join('_'), '<% File.write("escaped", "") %>')
