"""The `adapt` job: a recording, replayed from a core's trained weights."""
