"""Getting alerts out of the service. Every web process does this, so each attempt is claimed.

destinations  where alerts go, and what is known of each place
patience      how often and how long an alert is tried
webhook       a signed post for each alert, for programs
notifying     messages for people, with several alerts gathered into one
courier       the short-lived process in which Apprise runs
checking      the test message, and what `fleet doctor` says
"""
