"""What a person does with a row: deciding it, accepting its suggestion, or leaving a note."""
