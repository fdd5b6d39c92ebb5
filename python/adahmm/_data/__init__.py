"""Users' input in one form: sequences, corpora, labels and scaling."""
