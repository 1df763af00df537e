"""Questions about all distributions, not those of one basis: linear programs over mixtures."""
