"""A smooth first estimate, averaged over coordinates and degrees of smoothness."""
