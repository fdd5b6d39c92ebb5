"""The likelihood as a smooth function of the free parameters: its slope, curvature and peak."""
