"""Tells people of new regressions and failed nights.

Start at `delivery`, which says who is told. `incidents` and `news` say what is worth telling, `messages`
words it, `targets` sends it, and `outbox` keeps what could not be sent. `life` is the same for automations.
"""
