"""The verbs that are tools of their own. Each module has `add_verbs(add)`, and is found by being here."""
