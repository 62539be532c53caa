"""Figures for people: the terminal's summary and the HTML report."""
