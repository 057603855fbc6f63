"""What both services share: access rules, limits, problem documents, offline docs, serving."""
