"""How much a fit depends on its sample: standard errors, intervals and bands."""
