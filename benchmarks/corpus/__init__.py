"""Launches from other people's libraries. docs/performance.md describes the method."""
