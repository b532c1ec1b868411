"""Getting alerts out of the service. Every web process does this, so each attempt is claimed.

destinations  where alerts go, and what is known of each place
keeping       adding and removing them while the service runs
notifying     sends each destination the alerts that it lacks, and retries
webhook       a signed post, for programs
courier       a message for people, from the short-lived process in which Apprise runs
outage        the alert that cannot be stored: the disk is full, or the database is down
checking      the test message, and what `fleet doctor` says
"""
