"""What predicting announces."""

from django.dispatch import Signal

predictions_stored = Signal()  # term_ids: they have new predictions. Sent in the transaction that holds their locks
many_rows_predicted = Signal()  # a large job has ended, so the database's statistics are out of date
new_model_applied = Signal()  # retraining has ended, and every open row has the new model's suggestion
learning = Signal()  # a worker is taking in the latest decisions, which may have settled spot checks
house_rules_changed = Signal()  # site. Sent in the transaction that made or ended them
