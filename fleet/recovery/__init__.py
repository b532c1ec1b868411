"""What follows a stop: finding it, the plan of tries, and taking them."""
