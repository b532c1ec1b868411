"""Pages. Each view declares who may open it, with `allow` or `public`."""
