"""Looking inside graphs and calls: text, drawings, modes that watch each node, and checks of gradients."""
