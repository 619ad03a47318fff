"""Prefect flows: each chains tasks and holds no logic."""
