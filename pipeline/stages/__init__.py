"""Each stage captures one kind of evidence and hands it to the checks."""
