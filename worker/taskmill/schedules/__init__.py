"""This package fires schedules, and sends notices."""
