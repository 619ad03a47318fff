"""The detector's constants. Evidence is a log likelihood ratio; distances are in sigmas of the noise."""

WINDOW = 256
"""The most points that a night looks at."""
SHORTEST = 4
"""A level must last this many points to be confirmed."""
FEWEST = 3
"""Points needed before anything can be said."""

# When a night is examined.
ROUTINE = 12.0
ALERT = 4.0
SLACK = 0.9
ALARM = 3.5
WORTH = 2.3

# Noise.
CLIP = 2.5
BANDWIDTH = 1.7
WIDENING = 0.036
PRIOR = 1.0
CORRELATION_SLACK = 0.05
CORRELATION_GAIN = 0.97
CORRELATION_DOUBT = 1.0
LOCAL = 46.0
NEARBY = 16.0
LOCAL_POWER = 1.0

# Evidence.
SHAPE_WEIGHT = 0.51
SHAPE_LIMIT = 4.0
YOUTH = 88.0
SPREAD = 1.0
BRIEF = 13.0
LONG = 0.65
LINKED = 1.0
WANDER = 0.5
MOST = 0.65
JUMP_EITHER = 1.5
RETURN = 4.0
SUSPECT = 14.0
KEEP = 4.6
CONFIRM = 12.0
CLOSED = 7.7
OVERWHELMING = 18.0
SETTLED = 0.9
RETRACT = 5.1
MOVE = 1.7

# Tonight's jump.
JUMP = 3.5
JUMP_YOUTH = 40.0
JUMP_RECORD = 2.8
