"""The two graphs, and the machinery that lets one node body serve every way of running them."""
