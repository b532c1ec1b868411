"""The forms of this app's pages. `fleet.forms` says how one is written."""
