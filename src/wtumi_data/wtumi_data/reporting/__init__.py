"""Episode summaries, plots, tactile heatmaps and the HTML report."""
