"""Made-up series with known steps, for the change benchmarks."""

import numpy as np

KINDS = ("gaussian", "lognormal", "heavy", "spikes", "twomode", "ar1", "variance", "integer", "constant")


def noise(kind, size, rng):
    """Noise of about unit sigma, spikes aside."""
    plain = rng.normal(size=size)
    if kind == "lognormal":
        skewed = np.exp(rng.uniform(0.5, 1) * plain)
        return (skewed - skewed.mean()) / skewed.std()
    if kind == "heavy":
        return rng.standard_t(rng.uniform(2.5, 4), size) / 1.2
    if kind == "spikes":
        return plain + (rng.random(size) < rng.uniform(0.01, 0.06)) * rng.uniform(5, 25, size)
    if kind == "twomode":
        mixed = plain + (rng.random(size) < rng.uniform(0.1, 0.5)) * rng.uniform(4, 10)
        return (mixed - mixed.mean()) / mixed.std()
    if kind == "ar1":
        link = rng.uniform(0.3, 0.8)
        for at in range(1, size):
            plain[at] = link * plain[at - 1] + np.sqrt(1 - link**2) * plain[at]
    if kind == "variance":
        at, factor = rng.integers(size // 4, 3 * size // 4), rng.uniform(2, 3)
        plain[slice(at, None) if rng.random() < 0.5 else slice(at)] *= factor
        return plain / plain.std()
    return plain * (kind != "constant")


def steps(size, rng):
    """Levels in sigmas, and where they change: one to three steps, some of them soon reverted."""
    levels, labels = np.zeros(size), []
    for at in rng.integers(15, size - 18, rng.integers(1, 4)):
        if any(abs(at - other) < 25 for other in labels):
            continue
        if rng.random() < 0.15:
            end = at + rng.integers(4, 11)
            levels[at:end] += 3 * (10 / 3) ** rng.random()
            labels += [int(at), int(end)]
        else:
            levels[at:] += rng.choice([-1, 1]) * 10 ** rng.random()
            labels.append(int(at))
    return levels, sorted(labels)


def make(count, seed, size=None, quiet=0.3):
    """`count` series by name and their labels; the share `quiet` of them never changes."""
    rng = np.random.default_rng(seed)
    series, labels = {}, {}
    for number in range(count):
        kind = KINDS[number % len(KINDS)]
        name, length = f"{kind}-{number}", size or int(rng.integers(100, 366))
        shape = noise(kind, length, rng)
        if rng.random() >= quiet:
            levels, labels[name] = steps(length, rng)
            shape += levels
        if kind == "integer":
            series[name] = np.round(rng.uniform(200, 500) + rng.uniform(0.5, 2) * shape)
        else:
            series[name] = 10 ** rng.uniform(-4, 5) * np.exp(0.003 * 20 ** rng.random() * shape)
    return series, labels
