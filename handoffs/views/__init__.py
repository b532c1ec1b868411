"""Pages, and the fragments that join `fleet`'s pages."""
