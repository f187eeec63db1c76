"""Plots of a fit. `plot_data` collects what to draw, and the two backends draw it."""
