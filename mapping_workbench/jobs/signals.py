from django.dispatch import Signal

tidying = Signal()  # sent on each of a worker's rounds, for apps to clear away what has expired
