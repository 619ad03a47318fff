"""Prefect tasks, one file a stage: retries, logs and artifacts around library calls."""
