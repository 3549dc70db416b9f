from django.dispatch import Signal

tidying = Signal()  # sent on each of a worker's rounds, for apps to clear away what has expired
starting = Signal()  # sent once by a worker, before its first job, for apps to queue what an upgrade has outdated
