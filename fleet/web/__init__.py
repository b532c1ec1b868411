"""What every route, page and form shares."""
