"""What the authoring tools' verbs do. Loaded only when one of them runs."""
