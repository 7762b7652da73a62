notify { 'never declared': }
class shop::stray { notify { 'in the class': } }
