"""What needs attention. Reports, messages and gates ask here, and decide nothing themselves.

Start at `judgement`, which decides. It draws on `attention` for incidents, `exemptions` for triage,
and `succession` for renamed series.

For a night, `view` reads the lake, `scope` picks the results, and `findings` holds the rest.
"""
