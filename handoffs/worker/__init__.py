"""The steps and readers that touch an agent's host. Only its worker runs them."""
