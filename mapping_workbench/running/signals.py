from django.dispatch import Signal

warming_up = Signal()  # sent beside a starting web server, for apps to load what its pages will need
