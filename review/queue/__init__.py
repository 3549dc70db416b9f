"""Which rows a person is offered, and in what order."""
